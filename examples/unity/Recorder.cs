using System;
using System.Globalization;
using System.IO;

/// <summary>Appends one example to a table that `npcbrain train` reads, whatever the locale.</summary>
public static class Recorder
{
    public static void Record(string path, string[] names, float[] inputs, string action)
    {
        if (!File.Exists(path)) File.WriteAllText(path, string.Join(",", names) + ",action\n");
        string[] cells = Array.ConvertAll(inputs, x => x.ToString("R", CultureInfo.InvariantCulture));
        File.AppendAllText(path, string.Join(",", cells) + "," + action + "\n");
    }
}

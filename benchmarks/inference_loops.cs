// The timed loops. Each line of input, "single" or "crowd", is answered with the nanoseconds per
// state of one pass. NetBrain is the export under test.
using System;
using System.Diagnostics;
using System.Globalization;
using System.IO;

static class Program
{
    static void Main()
    {
        const int Width = NetBrain.InputCount;
        byte[] bytes = File.ReadAllBytes("states.bin");
        var inputs = new float[bytes.Length / sizeof(float)];
        Buffer.BlockCopy(bytes, 0, inputs, 0, bytes.Length);
        var states = new float[inputs.Length / Width][];
        for (int row = 0; row < states.Length; row++)
            Array.Copy(inputs, row * Width, states[row] = new float[Width], 0, Width);
        var brain = new NetBrain();
        var actions = new NetBrain.Action[states.Length];
        for (string line; (line = Console.ReadLine()) != null;)
        {
            if (line == "actions")
            {
                Console.WriteLine(string.Join(" ", Array.ConvertAll(actions, a => (int)a)));
                continue;
            }
            long start = Stopwatch.GetTimestamp();
            if (line == "crowd") brain.DecideCrowd(inputs, states.Length, actions);
            else for (int row = 0; row < states.Length; row++) actions[row] = brain.Decide(states[row]);
            double ns = (Stopwatch.GetTimestamp() - start) * 1e9 / Stopwatch.Frequency / states.Length;
            Console.WriteLine(ns.ToString(CultureInfo.InvariantCulture));
        }
    }
}

using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using UnityEngine;

namespace Npcbrain
{
    /// <summary>Writes one character's decisions to a table of its own, and a task file if the folder has none.</summary>
    sealed class Recorder : IDisposable
    {
        readonly StreamWriter file;
        int episode;
        bool broken = true;

        public Recorder(string folder, NpcAgent agent, Senses senses)
        {
            string called = Directory.CreateDirectory(folder).Name, task = Path.Combine(folder, "task.yaml");
            string path = Enumerable.Range(1, int.MaxValue)
                .Select(number => Path.Combine(folder, number.ToString("D4") + ".csv")).First(each => !File.Exists(each));
            file = new StreamWriter(path) { AutoFlush = true, NewLine = "\n" };
            file.WriteLine(Line(new[] { "episode" }.Concat(senses.WithoutLists(senses.Names)).Concat(agent.Controls.Names)));
            Debug.Log("Recording to " + path);
            if (!File.Exists(task)) File.WriteAllLines(task, Task(called, agent));
        }

        /// <summary>The next row does not follow on from the last.</summary>
        public void BreakOff() => broken = true;

        public void Write(IEnumerable<float> inputs, Controls controls)
        {
            if (broken) episode++;
            broken = false;
            file.WriteLine(Line(new[] { episode.ToString() }.Concat(inputs.Select(Cell)).Concat(Cells(controls, controls.Results))));
        }

        public void Dispose() => file.Dispose();

        public static string Cell(float x) => float.IsNaN(x) ? "" : Json.Number(x);

        public static IEnumerable<string> Cells(Controls controls, IEnumerable<float> results) => results.Select((result, c) =>
            c < controls.Groups.Length ? controls.Groups[c].actions[(int)result] :
            controls.IsPick(c) && result < 0 ? "" : Json.Number(result));

        public static string Line(IEnumerable<string> cells) => string.Join(",", cells.Select(cell =>
            cell.IndexOfAny(new[] { ',', '"', '\n', '\r' }) < 0 ? cell : '"' + cell.Replace("\"", "\"\"") + '"'));

        // A table alone would not tell its controls apart, nor hold an action that was never shown.
        static IEnumerable<string> Task(string called, NpcAgent agent)
        {
            Controls controls = agent.Controls;
            yield return "# The game never replaces this file, so add your rules here.";
            yield return "name: " + Json.Text(called) + "\ndata: \"[0-9]*.csv\"\nepisode: episode\ninputs:";
            foreach (string input in agent.inputs)
                yield return "  " + Json.Text(input) + (agent.optional.Contains(input) ? ": {optional: true}" : ": {}");
            foreach (ItemList list in agent.lists)
            {
                yield return "  " + Json.Text(list.name) + ":\n    type: list\n    max: " + agent.maxItems + "\n    of:";
                foreach (string field in list.fields)
                    yield return "      " + Json.Text(field) + (agent.optional.Contains(list.name + "." + field) ? ": {optional: true}" : ": {}");
            }
            if (agent.groups.Length > 0) yield return "groups:";
            foreach (Group group in controls.Groups)
            {
                string key = agent.groups.Length > 0 ? "  " + Json.Text(group.name) : "target: action\nactions";
                yield return key + ": " + Json.List(group.actions.Select(Json.Text));
            }
            if (controls.Picks.Length > 0) yield return "picks:";
            foreach (Pick pick in controls.Picks) yield return "  " + Json.Text(pick.name) + ": {of: " + Json.Text(pick.of) + "}";
            if (controls.Buttons.Length > 0) yield return "buttons: " + Json.List(controls.Buttons.Select(Json.Text));
            if (controls.Axes.Length > 0) yield return "axes:";
            foreach (string axis in controls.Axes) yield return "  " + Json.Text(axis) + ": {min: -1, max: 1}";
        }
    }
}

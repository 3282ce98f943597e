using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using UnityEngine;

namespace Npcbrain
{
    /// <summary>A character's last decisions as a trace, and the very last as the lines of the live view.</summary>
    sealed class Insight
    {
        const int Lines = 14; // of inputs, and of outputs

        readonly NpcAgent agent;
        readonly Senses senses;
        readonly Pilot pilot;
        readonly Dictionary<string, object> about;
        readonly string[] memories;
        readonly float[][] moments; // a ring: time, episode, inputs, readings and results
        readonly string[] masks;
        float[] state; // the brain's own array
        int count;

        public Insight(NpcAgent agent, Senses senses, Pilot pilot)
        {
            this.agent = agent;
            this.senses = senses;
            this.pilot = pilot;
            about = (Dictionary<string, object>)Json.Parse(Member<string>("About") ?? "{}");
            memories = Texts(about, "memory");
            moments = new float[Math.Max((int)Math.Ceiling(agent.traceSeconds / agent.Delta), 1)][];
            masks = new string[moments.Length];
        }

        public bool IsOf(Pilot other) => other == pilot;

        // Each export is a class of its own, and has only the members that its brain needs.
        T Member<T>(string name)
        {
            object brain = pilot.Watched, found = brain?.GetType().GetField(name)?.GetValue(brain);
            found = found ?? brain?.GetType().GetProperty(name)?.GetValue(brain, null);
            return found is T ? (T)found : default(T);
        }

        static object Within(object value, params string[] keys)
        {
            foreach (string key in keys)
                if (!(value is Dictionary<string, object>) || !((Dictionary<string, object>)value).TryGetValue(key, out value)) return null;
            return value;
        }

        static string[] Texts(object value, params string[] keys) =>
            (Within(value, keys) as List<object>)?.Cast<string>().ToArray() ?? new string[0];

        public void Add(int episode, List<string> forbidden)
        {
            int place = count++ % moments.Length, readings = 2 + senses.Values.Length;
            float[] results = agent.Controls.Results;
            float[] moment = moments[place] = moments[place] ?? new float[readings + memories.Length + results.Length];
            moment[0] = Time.time;
            moment[1] = episode;
            senses.Values.CopyTo(moment, 2);
            if (memories.Length > 0)
            {
                state = state ?? Member<float[]>("State");
                Array.Copy(state, state.Length - memories.Length, moment, readings, memories.Length);
            }
            results.CopyTo(moment, readings + memories.Length);
            masks[place] = forbidden.Count > 0 ? string.Join("|", forbidden) : "";
        }

        public string Write(string path)
        {
            Controls controls = agent.Controls;
            int inputs = senses.Values.Length;
            Directory.CreateDirectory(Path.GetDirectoryName(Path.GetFullPath(path)));
            using (var file = new StreamWriter(path) { NewLine = "\n" })
            {
                var first = new[] { "trace_forbidden", "trace_time", "trace_episode" };
                file.WriteLine(Recorder.Line(first.Concat(senses.WithoutLists(senses.Names)).Concat(memories).Concat(controls.Names)));
                for (int n = Math.Max(count - moments.Length, 0); n < count; n++)
                {
                    float[] moment = moments[n % moments.Length];
                    var numbers = moment.Take(2).Concat(senses.WithoutLists(moment.Skip(2).Take(inputs).ToArray())).Concat(moment.Skip(2 + inputs).Take(memories.Length));
                    var done = Recorder.Cells(controls, moment.Skip(2 + inputs + memories.Length));
                    file.WriteLine(Recorder.Line(new[] { masks[n % moments.Length] }.Concat(numbers.Select(Recorder.Cell)).Concat(done)));
                }
            }
            return path;
        }

        static string Shown(float x) => float.IsNaN(x) ? "absent" : x >= 1e37f ? "never" : Json.Number((float)Math.Round(x, 2));

        public IEnumerable<string> Thought()
        {
            for (int i = 0; i < Math.Min(agent.inputs.Length + agent.lists.Length, Lines); i++)
                yield return senses.Names[i] + " " + Shown(senses.Values[i]);
            for (int i = 0; state != null && i < memories.Length; i++)
            {
                float read = state[state.Length - memories.Length + i];
                yield return memories[i] + " " + (Texts(about, "categories", memories[i]).ElementAtOrDefault((int)read) ?? Shown(read));
            }
            float[] scores = Member<float[]>("Scores");
            if (scores == null)
            {
                yield return "For its scores, give the Pilot its brain as Watched.";
                yield break;
            }
            int line = Member<int>("Row");
            if (line > 0) yield return "line " + line + " decides: " + Within(about, "rows", line.ToString());
            if (!Member<bool>("InRange")) yield return "An input is out of the range that it knows.";
            if (Member<bool>("FellBack")) yield return "It fell back.";
            for (int k = 0; k < Math.Min(scores.Length, Lines); k++)
            {
                bool taken = pilot.Took(k, agent.Controls);
                yield return (taken ? "> " : "   ") + Shown(scores[k]) + "  " + pilot.OutputNames[k] + "  " + (taken ? "" : WhyNot(k, line, scores));
            }
        }

        string WhyNot(int output, int line, float[] scores)
        {
            string name = pilot.OutputNames[output];
            if (!pilot.Allowed[output]) return "the game forbids it";
            if (Member<bool[]>("Forbidden")?[output] == true) return "requires " + Within(about, "requires", name);
            int rival = pilot.RivalOf(output, agent.Controls);
            if (rival >= 0 && Member<bool[]>("Insisted")?[rival] == true)
                return string.Join(", or ", Texts(about, "rules", pilot.OutputNames[rival], "always"));
            if (line > 0 && scores[output] == 0) return "not in that line";
            return rival >= 0 && scores[rival] < scores[output] ? string.Join(", or ", Texts(about, "rules", name, "never")) : "";
        }
    }
}

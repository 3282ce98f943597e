using System;
using System.Collections.Generic;
using System.Linq;

namespace Npcbrain
{
    /// <summary>A further set of actions, of which one is taken.</summary>
    [Serializable]
    public class Group
    {
        public string name;
        public string[] actions;
    }

    /// <summary>What a character does, by name. The plain actions are the group "action".</summary>
    public sealed class Controls
    {
        internal readonly Group[] Groups;
        internal readonly string[] Buttons, Axes, Names;
        // By control: an action's index, 0 or 1 for a button, or -1 to 1 for an axis.
        internal readonly float[] Results;
        // By control, a flag for each of its results. An axis has none.
        internal readonly bool[][] Allowed;

        // The control, and the result, that each action, button and axis stands for.
        readonly Dictionary<string, int[]> outputs = new Dictionary<string, int[]>();

        internal Controls(string[] actions, Group[] groups, string[] buttons, string[] axes)
        {
            var plain = new Group { name = "action", actions = actions };
            Groups = actions.Length > 0 ? new[] { plain }.Concat(groups).ToArray() : groups;
            Buttons = buttons;
            Axes = axes;
            Names = Groups.Select(group => group.name).Concat(buttons).Concat(axes).ToArray();
            foreach (string[] list in Groups.Select(group => group.actions).Concat(new[] { Names }))
                if (list.Length == 0 || list.Distinct().Count() < list.Length)
                    throw new ArgumentException("An NpcAgent needs actions, buttons or axes, all with different names.");
            Results = new float[Names.Length];
            Allowed = new bool[Names.Length][];
            for (int c = 0; c < Names.Length; c++)
            {
                bool isGroup = c < Groups.Length;
                Allowed[c] = new bool[isGroup ? Groups[c].actions.Length : buttons.Contains(Names[c]) ? 2 : 0];
                if (!isGroup) outputs[Names[c]] = new[] { c, 1 };
                for (int k = 0; isGroup && k < Allowed[c].Length; k++)
                    outputs[Groups[c].actions[k]] = outputs[Names[c] + "." + Groups[c].actions[k]] = new[] { c, k };
            }
        }

        public string Action(string group = "action")
        {
            int c = Array.IndexOf(Names, group, 0, Groups.Length);
            if (c < 0) throw new ArgumentException("The NpcAgent has no group " + group + ".");
            return Groups[c].actions[(int)Results[c]];
        }

        public bool Button(string name) => Axis(name) > 0;
        public float Axis(string name) => Results[Find(name)[0]];

        /// <summary>Takes an action, such as "run" or "gait.run", or presses a button.</summary>
        public void Choose(string name) => Results[Find(name)[0]] = Find(name)[1];
        public void SetAxis(string name, float value) => Results[Find(name)[0]] = value;

        internal int[] Find(string output)
        {
            int[] found;
            if (outputs.TryGetValue(output, out found)) return found;
            throw new ArgumentException("The NpcAgent has no action, button or axis " + output + ".");
        }

        internal void Forbid(List<string> names)
        {
            foreach (bool[] flags in Allowed)
                for (int k = 0; k < flags.Length; k++) flags[k] = true;
            foreach (string name in names) Allowed[Find(name)[0]][Find(name)[1]] = false;
        }

        // What is forbidden becomes the first allowed action, or a button that is up.
        internal void Take(float[] chosen)
        {
            for (int c = 0; c < Results.Length; c++)
            {
                if (Allowed[c].Length == 0) Results[c] = Math.Max(-1, Math.Min(chosen[c], 1));
                else Results[c] = Allowed[c][(int)chosen[c]] ? chosen[c] : Math.Max(Array.IndexOf(Allowed[c], true), 0);
            }
        }

        // The rest is for a trainer, in JSON. An order has a result for each control, an axis's in a list.

        internal string Space() => Each(c =>
            Allowed[c].Length == 0 ? "{\"action_type\":\"continuous\",\"size\":1}" :
            "{\"action_type\":\"discrete\",\"size\":" + Allowed[c].Length +
            (c < Groups.Length ? ",\"names\":" + Json.List(Groups[c].actions.Select(Json.Text)) : ",\"button\":true") + "}");

        internal string Mask() => Each(c => Json.List(Allowed[c].Select(Json.Flag)));

        internal string Order() =>
            Each(c => string.Format(Allowed[c].Length == 0 ? "[{0}]" : "{0}", Json.Number(Results[c])));

        internal void Obey(Dictionary<string, object> order)
        {
            for (int c = 0; c < Results.Length; c++)
                Results[c] = (float)(double)((order[Names[c]] as List<object>)?[0] ?? order[Names[c]]);
        }

        string Each(Func<int, string> value) =>
            "{" + string.Join(",", Names.Select((name, c) => Json.Text(name) + ":" + value(c))) + "}";
    }
}

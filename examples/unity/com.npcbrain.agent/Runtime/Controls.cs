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

    /// <summary>An input whose items come and go.</summary>
    [Serializable]
    public class ItemList
    {
        public string name;
        public string[] fields;
    }

    /// <summary>One item of a list is taken.</summary>
    [Serializable]
    public class Pick
    {
        public string name, of;
    }

    /// <summary>What a character does, by name. The plain actions are the group "action".</summary>
    public sealed class Controls
    {
        internal readonly Group[] Groups;
        internal readonly Pick[] Picks;
        internal readonly string[] Buttons, Axes, Names;
        // By control: an action's index, an item's or -1, 0 or 1 for a button, or -1 to 1 for an axis.
        internal readonly float[] Results;
        // By control, a flag for each of its results. A pick and an axis have none.
        internal readonly bool[][] Allowed;

        // The control, and the result, that each action, button and axis stands for.
        readonly Dictionary<string, int[]> outputs = new Dictionary<string, int[]>();

        readonly int maxItems;

        internal Controls(NpcAgent agent)
        {
            var plain = new Group { name = "action", actions = agent.actions };
            Groups = agent.actions.Length > 0 ? new[] { plain }.Concat(agent.groups).ToArray() : agent.groups;
            Picks = agent.picks;
            Buttons = agent.buttons;
            Axes = agent.axes;
            maxItems = agent.maxItems;
            Names = Groups.Select(group => group.name).Concat(Picks.Select(pick => pick.name)).Concat(Buttons).Concat(Axes).ToArray();
            foreach (Pick pick in Picks.Where(pick => agent.lists.All(list => list.name != pick.of)))
                throw new ArgumentException(pick.name + " picks from " + pick.of + ", which is none of the NpcAgent's lists.");
            foreach (string[] list in Groups.Select(group => group.actions).Concat(new[] { Names }))
                if (list.Length == 0 || list.Distinct().Count() < list.Length)
                    throw new ArgumentException("An NpcAgent needs actions, picks, buttons or axes, all with different names.");
            Results = new float[Names.Length];
            Allowed = new bool[Names.Length][];
            for (int c = 0; c < Names.Length; c++)
            {
                bool isGroup = c < Groups.Length;
                Allowed[c] = new bool[isGroup ? Groups[c].actions.Length : Buttons.Contains(Names[c]) ? 2 : 0];
                if (!isGroup) outputs[Names[c]] = new[] { c, 1 };
                for (int k = 0; isGroup && k < Allowed[c].Length; k++)
                    outputs[Groups[c].actions[k]] = outputs[Names[c] + "." + Groups[c].actions[k]] = new[] { c, k };
            }
            Clear();
        }

        public string Action(string group = "action")
        {
            int c = Array.IndexOf(Names, group, 0, Groups.Length);
            if (c < 0) throw new ArgumentException("The NpcAgent has no group " + group + ".");
            return Groups[c].actions[(int)Results[c]];
        }

        /// <summary>The index of the item that a pick took, in the order of AddItem, or -1 for none.</summary>
        public int Item(string pick) => (int)Axis(pick);
        public bool Button(string name) => Axis(name) > 0;
        public float Axis(string name) => Results[Find(name)[0]];

        /// <summary>Takes an action, such as "run" or "gait.run", or presses a button.</summary>
        public void Choose(string name) => Results[Find(name)[0]] = Find(name)[1];
        public void SetAxis(string name, float value) => Results[Find(name)[0]] = value;
        public void SetItem(string pick, int index) => SetAxis(pick, index);

        internal bool IsPick(int c) => c >= Groups.Length && c < Groups.Length + Picks.Length;
        internal bool IsAxis(int c) => c >= Names.Length - Axes.Length;

        internal void Clear()
        {
            for (int c = 0; c < Results.Length; c++) Results[c] = IsPick(c) ? -1 : 0;
        }

        internal int[] Find(string output)
        {
            int[] found;
            if (outputs.TryGetValue(output, out found)) return found;
            foreach (Pick pick in Picks) // such as target.3 or target.none
                if (output.StartsWith(pick.name + ".", StringComparison.Ordinal)) return outputs[pick.name];
            throw new ArgumentException("The NpcAgent has no action, pick, button or axis " + output + ".");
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
                if (IsPick(c)) Results[c] = chosen[c] >= 0 && chosen[c] < maxItems ? chosen[c] : -1;
                else if (IsAxis(c)) Results[c] = Math.Max(-1, Math.Min(chosen[c], 1));
                else Results[c] = Allowed[c][(int)chosen[c]] ? chosen[c] : Math.Max(Array.IndexOf(Allowed[c], true), 0);
            }
        }

        // The rest is for a trainer, in JSON. An order has a result for each control, an axis's in a list.

        internal string Space() => Each(c =>
            IsPick(c) ? "{\"action_type\":\"discrete\",\"size\":" + maxItems + ",\"of\":" + Json.Text(Picks[c - Groups.Length].of) + "}" :
            IsAxis(c) ? "{\"action_type\":\"continuous\",\"size\":1}" :
            "{\"action_type\":\"discrete\",\"size\":" + Allowed[c].Length +
            (c < Groups.Length ? ",\"names\":" + Json.List(Groups[c].actions.Select(Json.Text)) : ",\"button\":true") + "}");

        internal string Mask() => Each(c => IsPick(c) ? "null" : Json.List(Allowed[c].Select(Json.Flag)));

        internal string Order() =>
            Each(c => string.Format(IsAxis(c) ? "[{0}]" : "{0}", Json.Number(Results[c])));

        internal void Obey(Dictionary<string, object> order)
        {
            for (int c = 0; c < Results.Length; c++)
                Results[c] = (float)(double)((order[Names[c]] as List<object>)?[0] ?? order[Names[c]]);
        }

        string Each(Func<int, string> value) =>
            "{" + string.Join(",", Names.Select((name, c) => Json.Text(name) + ":" + value(c))) + "}";
    }
}

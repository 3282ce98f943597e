using System;
using System.Collections.Generic;
using System.Linq;

namespace Npcbrain
{
    /// <summary>
    /// What a character observes, laid out as an exported brain has it: a list is its length, and the
    /// fields of its items follow the other inputs, with names such as enemies.0.distance.
    /// </summary>
    sealed class Senses
    {
        public readonly string[] Names;
        public readonly float[] Values;

        readonly NpcAgent agent;
        readonly Sensor[] sensors;
        readonly float[] own, plain; // what BrainInputs fills; and that with the sensors' numbers
        readonly int[] firsts; // by list, the place of its first item

        // It adds the sensors' inputs and lists to the agent's.
        public Senses(NpcAgent agent)
        {
            this.agent = agent;
            sensors = agent.GetComponentsInChildren<Sensor>();
            own = new float[agent.inputs.Length];
            agent.inputs = agent.inputs.Concat(sensors.SelectMany(sensor => sensor.Names)).ToArray();
            var listing = sensors.Where(sensor => sensor.Fields != null);
            agent.lists = agent.lists.Concat(listing.Select(sensor => new ItemList { name = sensor.input, fields = sensor.Fields })).ToArray();
            var names = agent.inputs.Concat(agent.lists.Select(list => list.name)).ToList();
            firsts = new int[agent.lists.Length];
            for (int n = 0; n < firsts.Length; n++)
            {
                firsts[n] = names.Count;
                for (int item = 0; item < agent.maxItems; item++)
                    names.AddRange(agent.lists[n].fields.Select(field => agent.lists[n].name + "." + item + "." + field));
            }
            Names = names.ToArray();
            Values = new float[Names.Length];
            plain = new float[agent.inputs.Length];
        }

        public void Read(ICharacter character)
        {
            for (int i = plain.Length; i < Values.Length; i++) Values[i] = i < firsts[0] ? 0 : float.NaN;
            character.BrainInputs(own);
            own.CopyTo(plain, 0);
            int first = own.Length;
            foreach (Sensor sensor in sensors)
            {
                sensor.Sense(agent, plain, first);
                first += sensor.Count;
            }
            plain.CopyTo(Values, 0);
        }

        public void Add(string list, float[] fields)
        {
            int place = Array.IndexOf(Names, list, plain.Length, firsts.Length), n = place - plain.Length;
            if (place < 0 || fields.Length != agent.lists[n].fields.Length)
                throw new ArgumentException("The NpcAgent has no list " + list + " with " + fields.Length + " fields.");
            if (Values[place] < agent.maxItems) fields.CopyTo(Values, firsts[n] + (int)Values[place]++ * fields.Length);
        }

        // Whether it is a field of an item past maxItems, which a brain with more room never reads.
        public bool IsBeyond(string input) => agent.lists.Any(list =>
            input.StartsWith(list.name + ".", StringComparison.Ordinal) && list.fields.Contains(input.Split('.').Last()));

        // Of Names or Values, those that a table has columns for.
        public IEnumerable<T> WithoutLists<T>(T[] all) => all.Take(plain.Length).Concat(all.Skip(plain.Length + firsts.Length));

        // The rest is for a trainer, in JSON.

        public string Space() => Each(
            Box(agent.inputs) + ",\"optional\":" + Json.List(agent.optional.Select(Json.Text)) + "}",
            (list, n) => Box(list.fields) + ",\"list\":" + Json.Text(list.name) + "}");

        public string Observation() => Each(
            Json.List(plain.Select(Json.Number)),
            (list, n) => Json.List(Values.Skip(firsts[n]).Take((int)Values[plain.Length + n] * list.fields.Length).Select(Json.Number)));

        static string Box(string[] names) =>
            "{\"space\":\"box\",\"size\":[" + names.Length + "],\"names\":" + Json.List(names.Select(Json.Text));

        string Each(string first, Func<ItemList, int, string> value) => "{\"obs\":" + first +
            string.Concat(agent.lists.Select((list, n) => "," + Json.Text("obs." + list.name) + ":" + value(list, n))) + "}";
    }
}

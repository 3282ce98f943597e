using System;
using System.Linq;

namespace Npcbrain
{
    /// <summary>
    /// One character of an exported brain. It pairs the brain's inputs and outputs with the agent's by
    /// name, since a retrained brain may have fewer inputs and actions, and in another order.
    /// </summary>
    public sealed class Pilot
    {
        public delegate int Choice(float[] memory, float[] inputs, bool[] allowed);
        public delegate void Step<T>(float[] memory, float[] inputs, T[] results, bool[] allowed);

        readonly string[] inputNames, outputNames;
        readonly float[] memory, inputs, results;
        readonly bool[] allowed;
        readonly Step<float> step;
        int[] places; // of each of the brain's inputs, among the agent's
        int[][] outputs; // as Controls.Find gives them
        int[][][] choices; // those, by result

        /// <summary>The exported class's instance. With it, the live view has its scores, and a trace its memory.</summary>
        public object Watched { get; set; }

        internal string[] OutputNames => outputNames;
        internal bool[] Allowed => allowed;

        /// <summary>For axes, or for several kinds of output.</summary>
        public Pilot(string[] inputNames, string[] outputNames, float[] memory, Step<float> step)
        {
            this.inputNames = inputNames;
            this.outputNames = outputNames;
            this.memory = memory;
            this.step = step;
            inputs = new float[inputNames.Length];
            results = new float[outputNames.Length];
            allowed = new bool[outputNames.Length];
        }

        /// <summary>For actions.</summary>
        public Pilot(string[] inputNames, string[] actionNames, float[] memory, Choice step)
            : this(inputNames, actionNames, memory, AsNumbers(step)) { }

        /// <summary>For buttons.</summary>
        public Pilot(string[] inputNames, string[] buttonNames, float[] memory, Step<bool> step)
            : this(inputNames, buttonNames, memory, AsNumbers(step, new bool[buttonNames.Length])) { }

        static Step<float> AsNumbers(Choice step) =>
            (kept, given, numbers, mask) => numbers[0] = step(kept, given, mask);

        static Step<float> AsNumbers(Step<bool> step, bool[] buttons) => (kept, given, numbers, mask) =>
        {
            step(kept, given, buttons, mask);
            for (int k = 0; k < buttons.Length; k++) numbers[k] = buttons[k] ? 1 : 0;
        };

        // A memory that begins with 0 has no past. Its dice roll on.
        internal void Forget() => Array.Clear(memory, 0, Math.Min(memory.Length, 1));

        internal void Decide(Senses senses, Controls controls)
        {
            if (choices == null) Pair(senses, controls);
            for (int i = 0; i < places.Length; i++) inputs[i] = places[i] < 0 ? 0 : senses.Values[places[i]];
            for (int k = 0; k < outputs.Length; k++)
            {
                bool[] flags = controls.Allowed[outputs[k][0]];
                allowed[k] = flags.Length == 0 || flags[outputs[k][1]];
            }
            step(memory, inputs, results, allowed);
            for (int r = 0; r < choices.Length; r++)
            {
                int c = choices[r][0][0];
                float result = controls.IsAxis(c) ? Math.Max(-1, Math.Min(results[r], 1)) : results[r];
                controls.Results[c] = c < controls.Groups.Length ? choices[r][(int)results[r]][1] : result;
            }
        }

        internal bool Took(int output, Controls controls) =>
            controls.IsAxis(outputs[output][0]) || controls.Results[outputs[output][0]] == outputs[output][1];

        // The action that was taken in its place, or -1.
        internal int RivalOf(int output, Controls controls) => outputs[output][0] >= controls.Groups.Length ? -1 :
            Array.FindIndex(outputs, other => other[0] == outputs[output][0] && other[1] == controls.Results[other[0]]);

        void Pair(Senses senses, Controls controls)
        {
            foreach (string lacking in inputNames.Except(senses.Names).Where(name => !senses.IsBeyond(name)))
                throw new ArgumentException("The brain needs the input " + lacking + ", which the NpcAgent lacks.");
            places = inputNames.Select(name => Array.IndexOf(senses.Names, name)).ToArray();
            outputs = outputNames.Select(controls.Find).ToArray();
            foreach (string lacking in controls.Names.Except(outputs.Select(output => controls.Names[output[0]])))
                throw new ArgumentException("The brain has no output for " + lacking + ".");
            choices = outputs.GroupBy(output => output[0]).Select(own => own.ToArray()).ToArray();
        }
    }
}

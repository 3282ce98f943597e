using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace Npcbrain
{
    /// <summary>A square of cells about it, row by row. Each gives 1 if something touches it, and otherwise 0.</summary>
    public sealed class NpcGrid : Sensor
    {
        [Tooltip("Along each side.")]
        public int cells = 5;
        public float cellSize = 1;
        [Tooltip("Leave out the character's own layer, and the ground's.")]
        public LayerMask mask = 1;

        internal override int Count => cells * cells;

        internal override void Sense(NpcAgent agent, float[] values, int first)
        {
            float side = 0.98f * cellSize; // What only borders on a cell is not in it.
            for (int i = 0; i < Count; i++)
            {
                Vector3 middle = Corner(i / cells + 0.5f, i % cells + 0.5f);
                bool touched = in2D
                    ? Physics2D.OverlapBox(middle, new Vector2(side, side), transform.eulerAngles.z, mask) != null
                    : Physics.CheckBox(middle, new Vector3(side / 2, side / 2, side / 2), transform.rotation, mask);
                values[first + i] = touched ? 1 : 0;
            }
        }

        // From cells, counted from ahead on the left.
        Vector3 Corner(float row, float column) => Point((cells / 2f - row) * cellSize, (column - cells / 2f) * cellSize);

        protected override IEnumerable<Vector3> Lines() => Enumerable.Range(0, cells + 1)
            .SelectMany(i => new[] { Corner(i, 0), Corner(i, cells), Corner(0, i), Corner(cells, i) });
    }
}

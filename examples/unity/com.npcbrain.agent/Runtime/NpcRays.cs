using System;
using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace Npcbrain
{
    /// <summary>A fan of rays, from left to right. Each gives 0 for nothing in reach, and up to 1 for a hit close by.</summary>
    public sealed class NpcRays : Sensor
    {
        public int count = 7;
        [Tooltip("In degrees. A whole circle has no ray twice.")]
        public float spread = 120;
        public float reach = 10;
        [Tooltip("Leave out the character's own layer.")]
        public LayerMask mask = 1;

        internal override int Count => count;

        internal override void Sense(NpcAgent agent, float[] values, int first)
        {
            for (int i = 0; i < count; i++)
                values[first + i] = 1 - Distance(transform.position, End(i) - transform.position) / reach;
        }

        float Distance(Vector3 from, Vector3 way)
        {
            RaycastHit hit;
            if (!in2D) return Physics.Raycast(from, way, out hit, reach, mask) ? hit.distance : reach;
            RaycastHit2D flat = Physics2D.Raycast(from, way, reach, mask);
            return flat.collider != null ? flat.distance : reach;
        }

        Vector3 End(int ray)
        {
            double angle = spread * Math.PI / 180 * (ray - (count - 1) / 2.0) / (spread >= 360 ? count : Math.Max(count - 1, 1));
            return Point(reach * (float)Math.Cos(angle), reach * (float)Math.Sin(angle));
        }

        protected override IEnumerable<Vector3> Lines() =>
            Enumerable.Range(0, count).SelectMany(i => new[] { transform.position, End(i) });
    }
}

using System;
using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace Npcbrain
{
    /// <summary>The objects with a tag within reach, as a list with the nearest first. An item has its place as this sensor sees it, and its distance.</summary>
    public sealed class NpcNearest : Sensor
    {
        public string withTag = "Untagged";
        public float reach = 15;

        /// <summary>As last sensed. A pick from the list is an index of these.</summary>
        public readonly List<GameObject> Items = new List<GameObject>();

        internal override string[] Fields => in2D ? new[] { "x", "y", "distance" } : new[] { "x", "y", "z", "distance" };

        internal override void Sense(NpcAgent agent, float[] values, int first)
        {
            Items.Clear();
            Items.AddRange(GameObject.FindGameObjectsWithTag(withTag).Where(each => each != agent.gameObject && Distance(each) <= reach).OrderBy(Distance));
            foreach (GameObject each in Items)
            {
                Vector3 place = transform.InverseTransformDirection(each.transform.position - transform.position);
                agent.AddItem(input, in2D ? new[] { place.x, place.y, Distance(each) } : new[] { place.x, place.y, place.z, Distance(each) });
            }
        }

        float Distance(GameObject other) => Vector3.Distance(other.transform.position, transform.position);

        protected override IEnumerable<Vector3> Lines() => Enumerable.Range(1, 64).Select(i => i / 2 * Math.PI / 16)
            .Select(angle => Point(reach * (float)Math.Cos(angle), reach * (float)Math.Sin(angle)));
    }
}

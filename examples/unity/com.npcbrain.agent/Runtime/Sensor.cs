using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace Npcbrain
{
    /// <summary>An NpcAgent reads each sensor of its object and of those under it, after its own inputs.</summary>
    public abstract class Sensor : MonoBehaviour
    {
        [Tooltip("The name of its input.")]
        public string input = "sensor";
        [Tooltip("For a 2D game: it lies in the plane of x and y, looks along x, and uses Physics2D.")]
        public bool in2D;

        internal virtual int Count => 0; // of its numbers
        internal virtual string[] Fields => null; // if it gives a list instead
        internal IEnumerable<string> Names => Enumerable.Range(0, Count).Select(i => input + "." + i);

        internal abstract void Sense(NpcAgent agent, float[] values, int first);

        // The two ends of each line that pictures it, as Point gives them.
        protected abstract IEnumerable<Vector3> Lines();

        // In the world, from so far ahead and to the right.
        protected Vector3 Point(float ahead, float right) =>
            transform.position + transform.TransformDirection(in2D ? new Vector3(ahead, -right, 0) : new Vector3(right, 0, ahead));

        void OnDrawGizmosSelected()
        {
            Vector3[] ends = Lines().ToArray();
            Gizmos.color = Color.yellow;
            for (int i = 0; i < ends.Length; i += 2) Gizmos.DrawLine(ends[i], ends[i + 1]);
        }
    }
}

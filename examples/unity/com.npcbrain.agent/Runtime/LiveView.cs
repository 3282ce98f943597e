using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace Npcbrain
{
    /// <summary>Over the game: F3 shows each character in turn, and F4 writes every trace.</summary>
    sealed class LiveView : MonoBehaviour
    {
        static readonly List<NpcAgent> agents = new List<NpcAgent>();
        static LiveView only;
        static NpcAgent shown;

        public static void Watch(NpcAgent agent)
        {
            if (only == null) only = new GameObject("npcbrain view").AddComponent<LiveView>();
            if (!agents.Contains(agent)) agents.Add(agent);
        }

        public static void Forget(NpcAgent agent) => agents.Remove(agent);

        // Its events come with either of Unity's input systems.
        void OnGUI()
        {
            KeyCode key = Event.current.type == EventType.KeyDown ? Event.current.keyCode : KeyCode.None;
            if (key == KeyCode.F3) shown = agents.ElementAtOrDefault(agents.IndexOf(shown) + 1);
            if (key == KeyCode.F4) agents.ForEach(agent => Debug.Log("Wrote " + agent.WriteTrace()));
            if (!agents.Contains(shown)) return;
            string time = (int)Time.time / 60 + ":" + ((int)Time.time % 60).ToString("D2");
            var lines = new[] { shown.gameObject.name + " at " + time + "    F3: next    F4: write the traces" }.Concat(shown.Thought());
            GUILayout.Label(string.Join("\n", lines), new GUIStyle(GUI.skin.box) { alignment = TextAnchor.UpperLeft, richText = false });
        }
    }
}

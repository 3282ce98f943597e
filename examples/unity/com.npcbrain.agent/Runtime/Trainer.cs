using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net.Sockets;
using System.Text;
using UnityEngine;

namespace Npcbrain
{
    /// <summary>
    /// The line to npcbrain, for all agents at once. The game stands still while it waits for an answer.
    /// A message is JSON in UTF-8, after its length as a little-endian uint32.
    /// </summary>
    static class Trainer
    {
        const int EditorPort = 11008;

        static readonly List<NpcAgent> agents = new List<NpcAgent>();
        static readonly HashSet<object> ticked = new HashSet<object>(); // in this fixed update
        static int frames;
        static TcpClient client;
        static BinaryReader reader;
        static bool serving, ownPlayer;

        // A game may have a --port of its own.
        public static bool StartedTheGame => Argument("--port=") != null && Argument("--env_seed=") != null;

        /// <summary>Only agents that join before the first decision are trained.</summary>
        public static bool Join(NpcAgent agent)
        {
            if (serving || (client == null && !Connect())) return false;
            agents.Add(agent);
            return true;
        }

        /// <summary>
        /// For each fixed update, from whatever is active: Unity does not update an inactive object,
        /// and pools deactivate agents. A caller that comes again begins the next update.
        /// </summary>
        public static void Tick(object caller)
        {
            if (agents.Count == 0 || (ticked.Count > 0 && ticked.Add(caller))) return;
            ticked.Clear();
            ticked.Add(caller);
            if (frames++ % agents[0].decideEvery != 0) return;
            try
            {
                if (serving) Report("step");
                serving = true;
                while (Answer(Receive())) { }
            }
            catch (IOException) { Quit(null); } // The trainer has gone.
        }

        public static void Quit(string fault)
        {
            if (client == null) return;
            if (fault != null) Debug.LogWarning(fault);
            client.Close();
            client = null;
            serving = false;
            frames = 0;
            agents.Clear();
            ticked.Clear();
#if UNITY_EDITOR
            UnityEditor.EditorApplication.isPlaying = false; // The editor ignores Application.Quit.
#else
            Application.Quit(fault == null ? 0 : 1);
#endif
        }

        static long? Argument(string prefix)
        {
            long number;
            string given = Environment.GetCommandLineArgs().FirstOrDefault(each => each.StartsWith(prefix));
            return long.TryParse(given?.Substring(prefix.Length), out number) ? number : (long?)null;
        }

        static bool Connect()
        {
            int port = StartedTheGame ? (int)Argument("--port=") : EditorPort;
            try { client = new TcpClient("127.0.0.1", port) { NoDelay = true }; }
            catch (SocketException)
            {
                Debug.LogWarning("Nobody waits on port " + port + ". First run: npcbrain train env=godot:");
                return false;
            }
            reader = new BinaryReader(client.GetStream());
            Application.runInBackground = true;
#if UNITY_5_3_OR_NEWER
            new GameObject("npcbrain").AddComponent<Heartbeat>();
#endif
            if (StartedTheGame) UnityEngine.Random.InitState((int)Argument("--env_seed="));
            if (Environment.GetCommandLineArgs().Contains("--fixed-fps"))
            {
                // Each frame is one fixed update, and none waits for the clock.
                Time.captureDeltaTime = Time.fixedDeltaTime;
                QualitySettings.vSyncCount = 0;
                Application.targetFrameRate = -1;
            }
            return true;
        }

        // Whether to wait for another message.
        static bool Answer(Dictionary<string, object> message)
        {
            object given;
            switch ((string)message["type"])
            {
                case "handshake":
                    ownPlayer = message.TryGetValue("own_player", out given) && (bool)given;
                    return true;
                case "env_info":
                    if (agents.Any(agent => agent.decideEvery != agents[0].decideEvery))
                    {
                        Quit("All agents that are trained need the same `decideEvery`.");
                        return false;
                    }
                    Send("{\"type\":\"env_info\",\"npcbrain\":1,\"n_agents\":" + agents.Count
                        + ",\"agent_policy_names\":" + Json.List(agents.Select(agent => Json.Text(agent.policy)))
                        + ",\"observation_space\":" + Json.List(agents.Select(agent => agent.ObservationSpace()))
                        + ",\"action_space\":" + Json.List(agents.Select(agent => agent.Controls.Space())) + "}");
                    return true;
                case "reset":
                    if (message.TryGetValue("seed", out given) && given != null)
                        UnityEngine.Random.InitState((int)(long)(double)given);
                    Report("reset");
                    return true;
                case "action":
                    var orders = (List<object>)message["action"];
                    for (int i = 0; i < agents.Count; i++)
                        agents[i].Obey(ownPlayer ? null : (Dictionary<string, object>)orders[i]);
                    return false;
                default:
                    Quit("close".Equals(message["type"]) ? null : "The trainer sent the unknown " + message["type"] + ".");
                    return false;
            }
        }

        static void Report(string type)
        {
            string[][] reports = agents.Select(agent => agent.Report(type == "reset", ownPlayer)).ToArray();
            var fields = new[] { "obs", "reward", "done", "info" }
                .Select((key, k) => Json.Text(key) + ":" + Json.List(reports.Select(report => report[k])));
            Send("{\"type\":\"" + type + "\"," + string.Join(",", fields) + "}");
        }

        static void Send(string message)
        {
            var framed = new MemoryStream();
            var writer = new BinaryWriter(framed);
            writer.Write(Encoding.UTF8.GetByteCount(message));
            writer.Write(Encoding.UTF8.GetBytes(message));
            framed.WriteTo(client.GetStream());
        }

        static Dictionary<string, object> Receive() =>
            (Dictionary<string, object>)Json.Parse(Encoding.UTF8.GetString(reader.ReadBytes(reader.ReadInt32())));
    }
}

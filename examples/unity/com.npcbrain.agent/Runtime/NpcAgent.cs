using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using UnityEngine;

namespace Npcbrain
{
    /// <summary>What an NpcAgent asks of another component of its object.</summary>
    public interface ICharacter
    {
        /// <summary>Fills in a value for each of the agent's inputs. NaN is absent. Call AddItem for each item of a list.</summary>
        void BrainInputs(float[] values);
        /// <summary>Sets what the player does, or returns false to leave it to the brain.</summary>
        bool PlayerControls(Controls controls);
        /// <summary>Adds the actions and buttons that are ruled out now.</summary>
        void ForbiddenControls(List<string> names);
        /// <summary>Sets the scene up afresh.</summary>
        void BeginEpisode();
    }

    /// <summary>Records a character's player, lets npcbrain train it, or plays its exported brain.</summary>
    [DefaultExecutionOrder(-1)] // The character then acts in the frame of the decision.
    public sealed class NpcAgent : MonoBehaviour
    {
        public enum Mode { Play, Record, Train }

        [Tooltip("Train is for the editor: it connects to a waiting `npcbrain train env=godot:`.")]
        public Mode mode;
        [Tooltip("A folder in Application.persistentDataPath. The brain gets its name.")]
        public string recordings = "character";
        [Tooltip("npcbrain takes this character over when it starts the game, whatever the mode.")]
        public bool trainable = true;
        [Tooltip("Agents of one policy share a brain, and a run learns one for each.")]
        public string policy = "";
        [Tooltip("In fixed updates. Keep it the same for recording, training and play.")]
        public int decideEvery = 4;
        [Tooltip("An episode is cut short after so many decisions. 0 is no limit.")]
        public int maxDecisions;
        public string[] inputs = { };
        [Tooltip("The inputs that may be absent.")]
        public string[] optional = { };
        public ItemList[] lists = { };
        [Tooltip("Only so many items of a list are seen.")]
        public int maxItems = 16;
        public Pick[] picks = { };
        public string[] actions = { }, buttons = { }, axes = { };
        public Group[] groups = { };
        [Tooltip("So much of the brain's play is kept for WriteTrace.")]
        public float traceSeconds = 180;
        [Tooltip("F3 shows the live view and F4 writes the traces: in a development build, and with this in any.")]
        public bool keysInRelease;

        /// <summary>What the character is to do until the next decision. It is there from Start on.</summary>
        public Controls Controls { get; private set; }
        /// <summary>An exported brain. It can be swapped during play.</summary>
        public Pilot Brain { get; set; }
        /// <summary>The episode is over, and the next begins at the next decision.</summary>
        public bool Ended { get; private set; }
        /// <summary>The seconds from one decision to the next. Give it as the input of `clock: {delta: …}`.</summary>
        public float Delta => Time.fixedDeltaTime * decideEvery;
        /// <summary>With the sum of its rewards.</summary>
        public event Action<float> EpisodeEnded;

        readonly List<string> forbidden = new List<string>();
        ICharacter character;
        Controls chosen; // by the player
        Recorder recorder;
        Senses senses;
        Insight insight;
        int frames, decisions, episodes;
        float reward, total;
        bool begun, wasCutShort, trained;

        /// <summary>Within BrainInputs: one more item of a list, with a value for each of its fields.</summary>
        public void AddItem(string list, params float[] fields) => senses.Add(list, fields);

        /// <summary>Counts for the latest decision.</summary>
        public void AddReward(float amount)
        {
            if (Ended) return;
            reward += amount;
            total += amount;
        }

        /// <summary>When the character has won or lost. Leave the scene as it is: BeginEpisode will be called.</summary>
        /// <param name="cutShort">Play only stops, as at a time limit that the character cannot see.</param>
        public void EndEpisode(bool cutShort = false)
        {
            if (Ended || !begun) return;
            Ended = true;
            wasCutShort = cutShort;
            if (trained) senses.Read(character);
            EpisodeEnded?.Invoke(total);
        }

        /// <summary>Writes its brain's last decisions as a table, by default under persistentDataPath/traces. Gives the file's path, or null.</summary>
        public string WriteTrace(string path = null) => insight?.Write(path ?? Path.Combine(
            Application.persistentDataPath, "traces", DateTime.Now.ToString("yyyy-MM-dd_HH-mm-ss"), GetInstanceID() + ".csv"));

        internal IEnumerable<string> Thought() => insight.Thought();

        void Start()
        {
            character = GetComponent<ICharacter>();
            if (character == null) throw new InvalidOperationException("An NpcAgent needs an ICharacter beside it.");
            var sensing = new Senses(this);
            Controls = new Controls(this);
            chosen = new Controls(this);
            senses = sensing;
            if (mode == Mode.Train || (trainable && Trainer.StartedTheGame)) trained = Trainer.Join(this);
        }

        void FixedUpdate()
        {
            if (senses == null) return; // Start has said why.
            if (trained) Trainer.Tick(this);
            else if (frames++ % decideEvery == 0) Decide();
        }

        void OnApplicationQuit() => Trainer.Quit(null);

        void OnDestroy()
        {
            recorder?.Dispose();
            LiveView.Forget(this);
            if (trained) Trainer.Quit("An agent in training was destroyed. Deactivate it instead, and reuse it in BeginEpisode.");
        }

        void Decide()
        {
            CheckLimit();
            if (Ended || decisions == 0) BeginEpisode();
            decisions++;
            Observe();
            if (Choose(mode == Mode.Record) && mode == Mode.Record)
            {
                recorder = recorder ?? new Recorder(Path.Combine(Application.persistentDataPath, recordings), this, senses);
                recorder.Write(senses.WithoutLists(senses.Values), Controls);
            }
            else recorder?.BreakOff();
        }

        void CheckLimit()
        {
            if (maxDecisions > 0 && decisions >= maxDecisions) EndEpisode(true);
        }

        void BeginEpisode()
        {
            begun = true;
            episodes++;
            Ended = false;
            decisions = 0;
            reward = total = 0;
            Brain?.Forget();
            recorder?.BreakOff();
            character.BeginEpisode();
        }

        void Observe()
        {
            senses.Read(character);
            forbidden.Clear();
            character.ForbiddenControls(forbidden);
            Controls.Forbid(forbidden);
        }

        // Sets the controls, and returns whether the player chose them.
        bool Choose(bool askPlayer)
        {
            if (Brain != null)
            {
                Brain.Decide(senses, Controls);
                if (insight == null || !insight.IsOf(Brain))
                {
                    insight = new Insight(this, senses, Brain);
                    if (keysInRelease || Debug.isDebugBuild) LiveView.Watch(this);
                }
                insight.Add(episodes, forbidden);
            }
            if (Brain != null && !askPlayer) return false;
            chosen.Clear();
            bool chose = character.PlayerControls(chosen);
            if (chose || Brain == null) Controls.Take(chosen.Results);
            return chose;
        }

        // The rest is what the trainer asks of each agent, in JSON.

        internal string ObservationSpace() => senses.Space();

        // Its observation, reward, done and info.
        internal string[] Report(bool afresh, bool withPlayer)
        {
            CheckLimit();
            string gained = Json.Number(reward), done = Json.Flag(Ended);
            string info = withPlayer && !afresh ? "\"action\":" + Controls.Order() + "," : "";
            reward = 0;
            if (Ended && !afresh)
                info += "\"terminal_observation\":" + senses.Observation() + ",\"TimeLimit.truncated\":" + Json.Flag(wasCutShort) + ",";
            if (Ended || afresh) BeginEpisode();
            Observe();
            return new[] { senses.Observation(), gained, done, "{" + info + "\"action_mask\":" + Controls.Mask() + "}" };
        }

        // With no order, the player acts.
        internal void Obey(Dictionary<string, object> order)
        {
            decisions++;
            if (order == null) Choose(true);
            else Controls.Obey(order);
        }
    }
}

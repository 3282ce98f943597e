// The game of test_agent_node.py. agent_probe.gd is the same.
using System;
using System.Collections.Generic;
using System.Linq;
using Npcbrain;
using UnityEngine;

class Probe : MonoBehaviour, ICharacter
{
    NpcAgent agent;
    string kind;
    int life, t;

    public void BeginEpisode()
    {
        t = 0;
        enabled = agent.enabled = true;
    }

    public void BrainInputs(float[] values) =>
        new[] { t, t % 4 == 0 ? 1 : 0, t % 3 > 0 ? t / -4f : float.NaN }.CopyTo(values, 0);

    public void ForbiddenControls(List<string> names)
    {
        if (t == 2) names.AddRange(agent.actions.Skip(2).Concat(agent.buttons));
    }

    public bool PlayerControls(Controls controls)
    {
        if (t == 4) return false;
        foreach (string name in new[] { "right", "weapon.bow", "fire" }) controls.Choose(name);
        controls.SetAxis("steer", t / 4f);
        return true;
    }

    void FixedUpdate()
    {
        Controls c = agent.Controls;
        var done = agent.actions.Take(1).Select(_ => "'action':'" + c.Action() + "'")
            .Concat(agent.groups.Select(_ => "'weapon':'" + c.Action("weapon") + "'"))
            .Concat(agent.buttons.Select(name => "'fire':" + Json.Flag(c.Button(name))))
            .Concat(agent.axes.Select(name => "'steer':" + Json.Number(c.Axis(name))));
        if (t % 2 == 0 && !agent.Ended)
            Console.WriteLine(("row ['" + kind + "'," + t + ",{" + string.Join(",", done) + "}]").Replace('\'', '"'));
        if (kind == "mixed")
            agent.AddReward(Array.IndexOf(agent.actions, c.Action()) + (c.Action("weapon") == "bow" ? 10 : 0) + (c.Button("fire") ? 100 : 0) + c.Axis("steer"));
        if (++t == life) agent.EndEpisode();
        if (t == 3 && Environment.GetEnvironmentVariable("POOLED")?.Contains(life.ToString()) == true)
        {
            agent.EndEpisode();
            enabled = agent.enabled = false;
        }
    }

    static Pilot Brain(string kind)
    {
        var mixed = new OfMixedBrain();
        var actions = new OfActionsBrain();
        var buttons = new OfButtonsBrain();
        var axes = new OfAxesBrain();
        if (kind == "mixed")
            return new Pilot(OfMixedBrain.InputNames, OfMixedBrain.OutputNames, OfMixedBrain.NewMemory(),
                (memory, inputs, results, allowed) => mixed.Step(memory, inputs, results, allowed));
        if (kind == "actions")
            return new Pilot(OfActionsBrain.InputNames, OfActionsBrain.ActionNames, OfActionsBrain.NewMemory(),
                (memory, inputs, allowed) => (int)actions.Step(memory, inputs, allowed));
        if (kind == "buttons")
            return new Pilot(OfButtonsBrain.InputNames, OfButtonsBrain.ButtonNames, OfButtonsBrain.NewMemory(),
                (memory, inputs, results, allowed) => buttons.Step(memory, inputs, results, allowed));
        return new Pilot(OfAxesBrain.InputNames, OfAxesBrain.AxisNames, OfAxesBrain.NewMemory(),
            (memory, inputs, results, allowed) => axes.Step(memory, inputs, results));
    }

    static void Main()
    {
        if (0.5.ToString() != "0,5") throw new Exception("The locale is not German.");
        string task = Environment.GetEnvironmentVariable("PROBE");
        string[] kinds = (task == "play" ? "mixed actions buttons axes" : "mixed mixed actions").Split(' ');
        var scene = new Scene();
        for (int i = 0; i < kinds.Length; i++)
        {
            bool mixed = kinds[i] == "mixed";
            var agent = new NpcAgent { decideEvery = 2, maxDecisions = 4, trainable = mixed, recordings = "taught" };
            agent.inputs = new[] { "t", "血, \"量\"", "gap" };
            agent.optional = new[] { "gap" };
            if (mixed || kinds[i] == "actions") agent.actions = new[] { "left", "stay", "right" };
            if (mixed) agent.groups = new[] { new Group { name = "weapon", actions = new[] { "sword", "bow" } } };
            if (mixed || kinds[i] == "buttons") agent.buttons = new[] { "fire" };
            if (mixed || kinds[i] == "axes") agent.axes = new[] { "steer" };
            if (task == "play" || !mixed) agent.Brain = Brain(kinds[i]);
            else if (task == "record") agent.mode = NpcAgent.Mode.Record;
            scene.Add(new Probe { agent = agent, kind = kinds[i], life = i == 1 ? 5 : 99 }, agent);
        }
        scene.Send("Start");
        scene.Run(task == null ? int.MaxValue : 24);
    }
}

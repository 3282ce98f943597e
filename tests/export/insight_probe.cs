// The game of test_insight.py. Its argument is 2D or 3D.
using System.Collections.Generic;
using Npcbrain;
using UnityEngine;

class Probe : MonoBehaviour, ICharacter
{
    int frames;

    public void BrainInputs(float[] values) => values[0] = 100 - frames / 5f;
    public bool PlayerControls(Controls controls) => false;
    public void BeginEpisode() { }

    public void ForbiddenControls(List<string> names)
    {
        if (frames >= 200) names.Add("strike");
    }

    void FixedUpdate() => frames++;

    static void Main(string[] given)
    {
        bool flat = given[0] == "2D";
        var ball = new GameObject("ball");
        ball.transform.position = flat ? new Vector3(2, 0, 0) : new Vector3(0, 0, 2);
        GameObject.Bodies.Add(ball);
        var brain = new GuardBrain();
        var agent = new NpcAgent { inputs = new[] { "hp" }, actions = GuardBrain.ActionNames, decideEvery = 5, traceSeconds = 3 };
        agent.Brain = new Pilot(GuardBrain.InputNames, GuardBrain.ActionNames, GuardBrain.NewMemory(),
            (memory, inputs, allowed) => (int)brain.Step(memory, inputs, allowed)) { Watched = brain };
        var scene = new Scene();
        scene.Add(agent, new Probe(), new NpcRays { input = "rays", in2D = flat, count = 3, reach = 5 },
            new NpcGrid { input = "grid", in2D = flat, cells = 3, cellSize = 2 }, new NpcNearest { input = "balls", in2D = flat, withTag = "ball" });
        scene.Send("Start");
        scene.Run(305);
        Event.current = new Event { type = EventType.KeyDown, keyCode = KeyCode.F3 };
        scene.Send("OnGUI", "OnDrawGizmosSelected");
        agent.WriteTrace("trace.csv");
    }
}

// Drives the Unity example's NPC with a gun, a knife and nothing.
using System;
using Npcbrain;
using UnityEngine;

static class Game
{
    static Transform At(float x) => new Transform { position = new Vector3 { x = x } };

    static void Main()
    {
        foreach (int kit in new[] { 0, 1, 2 })
        {
            var npc = new Npc { gun = kit == 0, knife = kit == 1, player = At(10), supplyPoint = At(-4) };
            npc.ammo = npc.gun ? 2 : 0;
            var scene = new Scene();
            scene.Add(npc, new NpcAgent());
            scene.Send("Awake", "Start");
            scene.Run(500);
            Console.WriteLine("{0} {1} {2}", npc.onShoot.Count, npc.onStab.Count, (int)npc.transform.position.x);
            npc.Teach(NpcDecisionBrain.ActionNames[kit]);
            scene.Run(20);
        }
    }
}

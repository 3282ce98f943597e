// As much of Unity as examples/unity uses, on a line in place of a space, and a game that drives it.
using System;
using System.Reflection;
using UnityEngine;

namespace UnityEngine
{
    public struct Vector3
    {
        public float x;
        public static float Distance(Vector3 a, Vector3 b) => Math.Abs(a.x - b.x);
        public static Vector3 MoveTowards(Vector3 from, Vector3 to, float step) =>
            Distance(from, to) <= step ? to : new Vector3 { x = from.x + Math.Sign(to.x - from.x) * step };
    }
    public class Transform { public Vector3 position; }
    public class MonoBehaviour { public Transform transform = new Transform(); }
    public static class Time { public static float time, deltaTime = 0.02f; }
    public static class Application { public static string persistentDataPath = "."; }
    public static class Debug
    {
        public static void LogError(string message) { throw new Exception(message); }
    }
}

namespace UnityEngine.Events
{
    public class UnityEvent
    {
        public int Count;
        public void Invoke() => Count++;
    }
}

static class Game
{
    static void Send(Npc npc, string message) =>
        typeof(Npc).GetMethod(message, BindingFlags.Instance | BindingFlags.NonPublic).Invoke(npc, null);

    static Transform At(float x) => new Transform { position = new Vector3 { x = x } };

    static void Main()
    {
        foreach (int kit in new[] { 0, 1, 2 })
        {
            var npc = new Npc { gun = kit == 0, knife = kit == 1, player = At(10), supplyPoint = At(-4) };
            npc.ammo = npc.gun ? 2 : 0;
            Send(npc, "Start");
            for (Time.time = 0; Time.time < 10; Time.time += Time.deltaTime) Send(npc, "Update");
            Console.WriteLine("{0} {1} {2}", npc.onShoot.Count, npc.onStab.Count, (int)npc.transform.position.x);
            npc.Teach(NpcDecisionBrain.ActionNames[kit]);
        }
        Recorder.Record("floats.csv", new[] { "a", "b" }, new[] { 0.5f, -1234.25f }, 0.5.ToString() == "0,5" ? "german" : "other");
    }
}

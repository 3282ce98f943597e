// As much of Unity as examples/unity uses, on a line in place of a space.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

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
    public class MonoBehaviour
    {
        public Transform transform = new Transform();
        public bool enabled = true;
        internal MonoBehaviour[] siblings;
        public T GetComponent<T>() => siblings.OfType<T>().FirstOrDefault();
    }
    public class GameObject
    {
        public GameObject(string name) { }
        public void AddComponent<T>() where T : MonoBehaviour, new() => Scene.Current.Add(new T());
    }
    public static class Time { public static float time, captureDeltaTime, deltaTime = 0.02f, fixedDeltaTime = 0.02f; }
    public static class QualitySettings { public static int vSyncCount; }
    public static class Random
    {
        static System.Random source = new System.Random(0);
        public static float value => (float)source.NextDouble();
        public static void InitState(int seed) => source = new System.Random(seed);
    }
    public static class Application
    {
        public static string persistentDataPath = ".";
        public static bool runInBackground;
        public static int targetFrameRate;
#if UNITY_EDITOR
        public static void Quit(int status) { }
#else
        public static void Quit(int status) => Environment.Exit(status);
#endif
    }
    public static class Debug
    {
        public static void Log(string message) => Console.WriteLine(message);
        public static void LogWarning(string message) => Console.WriteLine(message);
        public static void LogError(string message) { throw new Exception(message); }
    }
    public class TooltipAttribute : Attribute { public TooltipAttribute(string text) { } }
    public class RequireComponent : Attribute { public RequireComponent(Type type) { } }
    public class DefaultExecutionOrder : Attribute
    {
        public readonly int order;
        public DefaultExecutionOrder(int order) { this.order = order; }
    }

    // Not Unity's: the loop that sends its messages.
    public class Scene
    {
        readonly List<MonoBehaviour> components = new List<MonoBehaviour>();
        internal static Scene Current;

        public Scene() { Current = this; }

        public void Add(params MonoBehaviour[] ofOneObject)
        {
            foreach (var component in ofOneObject) component.siblings = ofOneObject;
            components.AddRange(ofOneObject);
        }

        public void Send(params string[] messages)
        {
            var ordered = components.OrderBy(c => c.GetType().GetCustomAttribute<DefaultExecutionOrder>()?.order ?? 0);
            foreach (string message in messages)
                foreach (var component in ordered.Where(c => c.enabled))
                    component.GetType().GetMethod(message, BindingFlags.Instance | BindingFlags.NonPublic)?.Invoke(component, null);
        }

        public void Run(int frames)
        {
            for (; frames > 0; frames--, Time.time += Time.deltaTime) Send("FixedUpdate", "Update");
        }
    }
}

namespace UnityEditor
{
    public static class EditorApplication
    {
        public static bool isPlaying { set { if (!value) Environment.Exit(0); } }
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

// As much of Unity as examples/unity uses, in which nothing turns, and each body is a ball of radius 0.4.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

namespace UnityEngine
{
    public struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) { this.x = x; this.y = y; this.z = z; }
        public static Vector3 operator +(Vector3 a, Vector3 b) => new Vector3(a.x + b.x, a.y + b.y, a.z + b.z);
        public static Vector3 operator -(Vector3 a, Vector3 b) => new Vector3(a.x - b.x, a.y - b.y, a.z - b.z);
        public static float Dot(Vector3 a, Vector3 b) => a.x * b.x + a.y * b.y + a.z * b.z;
        public static float Distance(Vector3 a, Vector3 b) => (float)Math.Sqrt(Dot(a - b, a - b));
        public static Vector3 MoveTowards(Vector3 from, Vector3 to, float step) =>
            Distance(from, to) <= step ? to : new Vector3 { x = from.x + Math.Sign(to.x - from.x) * step };
    }
    public struct Vector2
    {
        internal Vector3 flat;
        public Vector2(float x, float y) { flat = new Vector3(x, y, 0); }
        public static implicit operator Vector2(Vector3 v) => new Vector2(v.x, v.y);
    }
    public struct Quaternion { }
    public struct LayerMask
    {
        public static implicit operator LayerMask(int value) => new LayerMask();
        public static implicit operator int(LayerMask mask) => 1;
    }
    public class Transform
    {
        public Vector3 position, eulerAngles;
        public Quaternion rotation;
        public Vector3 TransformDirection(Vector3 v) => v;
        public Vector3 InverseTransformDirection(Vector3 v) => v;
    }
    public class MonoBehaviour
    {
        public Transform transform = new Transform();
        public GameObject gameObject = new GameObject("object");
        public bool enabled = true;
        internal MonoBehaviour[] siblings;
        public T GetComponent<T>() => siblings.OfType<T>().FirstOrDefault();
        public T[] GetComponentsInChildren<T>() => siblings.OfType<T>().ToArray();
        public int GetInstanceID() => GetHashCode();
    }
    public class GameObject
    {
        public static readonly List<GameObject> Bodies = new List<GameObject>(); // not Unity's
        public string name;
        public Transform transform = new Transform();
        public GameObject(string name) { this.name = name; }
        public static GameObject[] FindGameObjectsWithTag(string tag) => Bodies.Where(body => body.name == tag).ToArray();
        public T AddComponent<T>() where T : MonoBehaviour, new()
        {
            var component = new T();
            Scene.Current.Add(component);
            return component;
        }
    }
    public struct RaycastHit { public float distance; }
    public struct RaycastHit2D { public object collider; public float distance; }
    public static class Physics
    {
        public static bool Raycast(Vector3 from, Vector3 way, out RaycastHit hit, float reach, int mask)
        {
            hit.distance = float.MaxValue;
            foreach (Vector3 to in GameObject.Bodies.Select(body => body.transform.position - from))
            {
                float along = Vector3.Dot(to, way) / Vector3.Distance(way, new Vector3());
                float within = 0.16f - Vector3.Dot(to, to) + along * along;
                if (along > 0 && within > 0) hit.distance = Math.Min(hit.distance, along - (float)Math.Sqrt(within));
            }
            return hit.distance <= reach;
        }
        public static bool CheckBox(Vector3 middle, Vector3 half, Quaternion turn, int mask) =>
            GameObject.Bodies.Any(body => Vector3.Distance(body.transform.position, middle) < half.x + 0.4f);
    }
    public static class Physics2D
    {
        public static RaycastHit2D Raycast(Vector2 from, Vector2 way, float reach, int mask)
        {
            RaycastHit hit;
            return new RaycastHit2D { collider = Physics.Raycast(from.flat, way.flat, out hit, reach, mask) ? "" : null, distance = hit.distance };
        }
        public static object OverlapBox(Vector2 middle, Vector2 size, float angle, int mask) =>
            Physics.CheckBox(middle.flat, new Vector3(size.flat.x / 2, 0, 0), new Quaternion(), mask) ? "" : null;
    }
    public struct Color { public static Color yellow; }
    public static class Gizmos
    {
        public static Color color;
        public static void DrawLine(Vector3 from, Vector3 to) => Console.WriteLine("line");
    }
    public enum KeyCode { None, F3, F4 }
    public enum EventType { Repaint, KeyDown }
    public enum TextAnchor { UpperLeft }
    public class Event { public static Event current = new Event(); public EventType type; public KeyCode keyCode; }
    public class GUIStyle
    {
        public TextAnchor alignment;
        public bool richText;
        public GUIStyle(GUIStyle other) { }
    }
    public class GUISkin { public GUIStyle box; }
    public static class GUI { public static GUISkin skin = new GUISkin(); }
    public static class GUILayout { public static void Label(string text, GUIStyle style) => Console.WriteLine(text); }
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
        public static bool isDebugBuild = true;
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
                foreach (var component in ordered.ToArray().Where(c => c.enabled))
                    (Method(component.GetType(), message) ?? Method(component.GetType().BaseType, message))?.Invoke(component, null);
        }

        static MethodInfo Method(Type type, string name) => type.GetMethod(name, BindingFlags.Instance | BindingFlags.NonPublic);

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

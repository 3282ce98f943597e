using System.IO;
using UnityEngine;
using UnityEngine.Events;
using Brain = NpcDecisionBrain;

/// <summary>
/// A character that is driven by the exported brain. Put these three files under Assets, add this
/// component to an object, and set its player and its supply point.
/// </summary>
public class Npc : MonoBehaviour
{
    public Transform player, supplyPoint;
    public int health = 2, ammo = 2;
    public bool knife = true, gun = true;
    public float speed = 3, reach = 1;
    public UnityEvent onShoot = new UnityEvent(), onStab = new UnityEvent();

    static readonly Brain brain = new Brain(); // One serves all characters.
    readonly float[] inputs = new float[Brain.InputCount];
    Brain.Action action = Brain.Action.Flee;
    float nextAttack;

    void Start()
    {
        // Not in Debug.Assert, which a release build leaves out.
        if (!Brain.SelfTest()) Debug.LogError("This build does not decide as the trained brain did.");
    }

    void Update()
    {
        action = brain.Decide(Perceive(), current: action, margin: 0.05f);
        switch (action)
        {
            case Brain.Action.Shoot:
                if (Attack(onShoot)) ammo--;
                break;
            case Brain.Action.KnifeAttack:
                if (Walk(player, speed)) Attack(onStab);
                break;
            case Brain.Action.Reload:
                if (Walk(supplyPoint, speed)) ammo = 2;
                break;
            case Brain.Action.Flee:
                Walk(player, -speed);
                break;
        }
    }

    /// <summary>Records what it should do now. Call it from a button, with an action's name.</summary>
    public void Teach(string rightAction)
    {
        string path = Path.Combine(Application.persistentDataPath, "recording.csv");
        Recorder.Record(path, Brain.InputNames, Perceive(), rightAction);
    }

    float[] Perceive()
    {
        inputs[Brain.Input.Health] = health;
        inputs[Brain.Input.Knife] = knife ? 1 : 0;
        inputs[Brain.Input.Gun] = gun ? 1 : 0;
        inputs[Brain.Input.Ammo] = ammo;
        return inputs;
    }

    // A negative pace leads away. Returns whether the goal is within reach.
    bool Walk(Transform goal, float pace)
    {
        bool arrived = Vector3.Distance(transform.position, goal.position) <= reach;
        if (!arrived || pace < 0)
            transform.position = Vector3.MoveTowards(transform.position, goal.position, pace * Time.deltaTime);
        return arrived;
    }

    bool Attack(UnityEvent attack)
    {
        if (Time.time < nextAttack) return false;
        nextAttack = Time.time + 1;
        attack.Invoke();
        return true;
    }
}

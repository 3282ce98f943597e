using System.Collections.Generic;
using Npcbrain;
using UnityEngine;
using UnityEngine.Events;
using Brain = NpcDecisionBrain;

/// <summary>
/// A character that is driven by the exported brain. Add this component to an object, and set its
/// player and its supply point.
/// </summary>
[RequireComponent(typeof(NpcAgent))]
public class Npc : MonoBehaviour, ICharacter
{
    public Transform player, supplyPoint;
    public int health = 2, ammo = 2;
    public bool knife = true, gun = true;
    public float speed = 3, reach = 1;
    public UnityEvent onShoot = new UnityEvent(), onStab = new UnityEvent();

    static readonly Brain brain = new Brain(); // One serves all characters.
    NpcAgent agent;
    string taught;
    float nextAttack;

    void Awake()
    {
        // Not in Debug.Assert, which a release build leaves out.
        if (!Brain.SelfTest()) Debug.LogError("This build does not decide as the trained brain did.");
        agent = GetComponent<NpcAgent>(); // All but its Brain could be set in the Inspector as well.
        agent.recordings = "npc_decision";
        agent.inputs = new[] { "health", "knife", "gun", "ammo" };
        agent.actions = new[] { "shoot", "knife_attack", "reload", "flee" };
        agent.Brain = new Pilot(Brain.InputNames, Brain.ActionNames, Brain.NewMemory(),
            (memory, inputs, allowed) => (int)brain.Step(memory, inputs, allowed));
    }

    void Update()
    {
        switch (agent.Controls.Action())
        {
            case "shoot":
                if (ammo > 0 && Attack(onShoot)) ammo--;
                break;
            case "knife_attack":
                if (Walk(player, speed) && knife) Attack(onStab);
                break;
            case "reload":
                if (Walk(supplyPoint, speed) && gun) ammo = 2;
                break;
            case "flee":
                Walk(player, -speed);
                break;
        }
    }

    /// <summary>Takes and records that action at the next decision. Call it from a button.</summary>
    public void Teach(string rightAction)
    {
        agent.mode = NpcAgent.Mode.Record;
        taught = rightAction;
    }

    public void BrainInputs(float[] values)
    {
        values[0] = health;
        values[1] = knife ? 1 : 0;
        values[2] = gun ? 1 : 0;
        values[3] = ammo;
    }

    public bool PlayerControls(Controls controls)
    {
        if (taught == null) return false;
        controls.Choose(taught);
        taught = null;
        return true;
    }

    public void ForbiddenControls(List<string> names) { } // The brain's own rules are enough.

    public void BeginEpisode() { } // Its life never ends.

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
        agent.AddReward(1);
        return true;
    }
}

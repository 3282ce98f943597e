using UnityEngine;

namespace Npcbrain
{
    /// <summary>Keeps training going while no agent is active.</summary>
    [DefaultExecutionOrder(-1)]
    sealed class Heartbeat : MonoBehaviour
    {
        void FixedUpdate() => Trainer.Tick(this);
    }
}

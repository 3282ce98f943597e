/* Two tables as a programmer would write them, and the timed loops, as a shared library.
 * By hand there is no test for NaN, no mask, no expectation and no check of a loaded memory. */
#include "grunt.h"
#include "warden.h"

static int grunt_by_hand(const float *x)
{
    const float hp = x[0], distance = x[1], ammo = x[2], sees = x[3], hurt = x[4], allies = x[5];
    if (hp < 15 && sees == 1 && allies == 0) return GRUNT_ACTION_FLEE;
    if (hp < 15 && distance < 4) return GRUNT_ACTION_FLEE;
    if (distance < 2 && sees == 1) return GRUNT_ACTION_BITE;
    if (distance < 8 && ammo == 0 && sees == 1) return GRUNT_ACTION_CHARGE;
    if (ammo == 0 && sees == 1 && allies >= 2) return GRUNT_ACTION_RELOAD;
    if (ammo == 0 && sees == 1) return GRUNT_ACTION_COVER;
    if (distance < 20 && sees == 1 && hurt == 1) return GRUNT_ACTION_STRAFE;
    if (distance < 20 && sees == 1) return GRUNT_ACTION_SHOOT;
    if (sees == 1) return GRUNT_ACTION_CHASE;
    if (ammo < 3 && sees == 0) return GRUNT_ACTION_RELOAD;
    if (sees == 0 && hurt == 1) return GRUNT_ACTION_SEARCH;
    return GRUNT_ACTION_PATROL;
}

enum { WAIT, SEARCH, CHASE, SWIPE, SHOOT, TAIL, GRAB, SLAM, CHARGE, WHIRL, SUMMON, HEAL, DIE };
enum { CALM, ANGRY, DESPERATE };

typedef struct {
    int phase, action, dice[3];
    float lost_for, lasted; /* the second is the time that the action has gone on */
    float shoot, tail, grab, slam, charge, whirl, summon, heal; /* the time since each */
} boss;

/* The export's dice, so that both make the same decisions. */
static int roll(int *dice)
{
    dice[0] = (dice[0] * 171 + 13849) % 30269;
    dice[1] = (dice[1] * 172 + 13849) % 30307;
    dice[2] = (dice[2] * 170 + 13849) % 30323;
    return (dice[0] + dice[1] + dice[2]) % 10000;
}

static int draw(boss *b, int first, int chance, int second, bool second_is_ready)
{
    return roll(b->dice) < chance || !second_is_ready ? first : second;
}

static int warden_rows(boss *b, const float *x)
{
    const float dt = x[0], hp = x[1], distance = x[2], adds = x[3];
    const float blocks = x[4], casts = x[5], behind = x[6], staggered = x[7];
    const int last = b->action;
    if (b->phase == CALM && hp <= 66) b->phase = ANGRY;
    else if (b->phase == ANGRY && hp <= 33) b->phase = DESPERATE;
    b->lost_for = isnan(distance) ? b->lost_for + dt : 0;
    b->shoot = last == SHOOT ? 0 : b->shoot + dt;
    b->tail = last == TAIL ? 0 : b->tail + dt;
    b->grab = last == GRAB ? 0 : b->grab + dt;
    b->slam = last == SLAM ? 0 : b->slam + dt;
    b->charge = last == CHARGE ? 0 : b->charge + dt;
    b->whirl = last == WHIRL ? 0 : b->whirl + dt;
    b->summon = last == SUMMON ? 0 : b->summon + dt;
    b->heal = last == HEAL ? 0 : b->heal + dt;

    const float lasted = b->lasted + dt;
    const bool goes_on = (last == SLAM && staggered == 0 && lasted < 1.4f) || (last == WHIRL && lasted < 2);
    b->lasted = goes_on ? lasted : 0;
    if (hp == 0) return DIE;
    if (goes_on) return last;

    const int phase = b->phase;
    const bool can_slam = staggered == 0 && b->slam >= 6, can_shoot = b->shoot >= 1;
    if (phase == DESPERATE && hp < 10 && distance > 8 && b->heal >= 15) return HEAL;
    if (phase == DESPERATE && distance < 6 && b->whirl >= 5) return WHIRL;
    if (phase != CALM && adds == 0 && b->summon >= 20) return SUMMON;
    if (distance < 3 && behind == 1 && b->tail >= 3) return TAIL;
    if (distance < 3 && blocks == 1 && b->grab >= 8) return GRAB;
    if (phase == CALM && distance < 3) return draw(b, SWIPE, 7000, SLAM, can_slam);
    if (phase == ANGRY && distance < 3) return draw(b, SWIPE, 4000, SLAM, can_slam);
    if (distance < 3 && can_slam) return SLAM;
    if (distance < 3) return SWIPE;
    if (distance < 12 && casts == 1 && b->charge >= 4) return CHARGE;
    if (distance >= 12 && casts == 1 && can_shoot) return SHOOT;
    if (phase == CALM && distance < 10) return draw(b, CHASE, 6000, SHOOT, can_shoot);
    if (phase == ANGRY && distance >= 5 && distance <= 14 && b->charge >= 4) return CHARGE;
    if (phase == DESPERATE && distance >= 5 && distance <= 20 && b->charge >= 4) return CHARGE;
    if (hp < 50 && distance > 20 && adds >= 2 && b->heal >= 15) return HEAL;
    if (distance > 15 && blocks == 0 && can_shoot) return SHOOT;
    if (distance >= 0) return CHASE;
    if (b->lost_for < 4) return SEARCH;
    if (hp < 100 && b->lost_for > 10 && b->heal >= 15) return HEAL;
    return WAIT;
}

static int warden_by_hand(boss *b, const float *x)
{
    return b->action = warden_rows(b, x);
}

/* Through volatile pointers, so that each decision is one real call. */
static int (*volatile grunts[])(const float *) = {grunt_by_hand, grunt_decide};
static int (*volatile by_hand)(boss *, const float *) = warden_by_hand;
static int (*volatile exported)(warden_memory *, const float *) = warden_step;

void run_grunt(int is_exported, const float *inputs, int rows, int *actions)
{
    for (int row = 0; row < rows; ++row)
        actions[row] = grunts[is_exported](inputs + row * GRUNT_INPUT_COUNT);
}

/* The rows are the moments of one fight. */
void run_warden(int is_exported, const float *inputs, int rows, int *actions)
{
    const float never = 1e38f;
    boss b = {CALM, -1, {0, 0, 0}, never, 0, never, never, never, never, never, never, never, never};
    warden_memory memory;
    warden_reset(&memory, 0);
    if (is_exported)
        for (int row = 0; row < rows; ++row)
            actions[row] = exported(&memory, inputs + row * WARDEN_INPUT_COUNT);
    else
        for (int row = 0; row < rows; ++row)
            actions[row] = by_hand(&b, inputs + row * WARDEN_INPUT_COUNT);
}

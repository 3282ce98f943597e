-- A duel against the exported NPC. With --autoplay, it plays one minute by itself and records the
-- NPC's own decisions. --headless does that at once, with no window. With --train, npcbrain drives it.
local brain = require("npc_decision")
local record = require("recorder")

local RECORDING = love.filesystem.getWorkingDirectory() .. "/recording.csv"
local HEALTH, KNIFE, GUN, AMMO = brain.INPUT.health, brain.INPUT.knife, brain.INPUT.gun, brain.INPUT.ammo
local SUPPLY = {x = 560, y = 100}
local LOADOUTS = {{knife = 0, gun = 1}, {knife = 1, gun = 0}, {knife = 1, gun = 1}}
local SPEED, REACH, THINKING_TIME = 90, 24, 0.25 -- pixels a second, pixels, seconds

local autoplay = FLAGS["--autoplay"] or FLAGS["--headless"] or FLAGS["--train"]
local npc = {state = {}, action = "flee", lives = 0, attacked = -math.huge, next_thought = 0}
local player = {x = 120, y = 210, hits_taken = 0, attacked = -math.huge}
local time = 0

local function move(who, dx, dy)
    who.x = math.max(20, math.min(who.x + dx, 620))
    who.y = math.max(60, math.min(who.y + dy, 360))
end

-- A negative step leads away. Returns whether the NPC is within reach.
local function walk(goal, step)
    local dx, dy = goal.x - npc.x, goal.y - npc.y
    local distance = math.max(math.sqrt(dx * dx + dy * dy), 1)
    if distance > REACH or step < 0 then move(npc, dx / distance * step, dy / distance * step) end
    return distance <= REACH
end

local function spawn()
    local loadout, state = LOADOUTS[npc.lives % #LOADOUTS + 1], npc.state
    npc.lives, npc.x, npc.y = npc.lives + 1, 420, 260
    state[HEALTH], state[KNIFE], state[GUN], state[AMMO] = 2, loadout.knife, loadout.gun, 2 * loadout.gun
end

local function think()
    npc.action = brain.decide(npc.state)
    local taught = autoplay
    for k, action in ipairs(brain.ACTIONS) do
        if love.keyboard.isScancodeDown(tostring(k)) and not brain.last.forbidden[k] then
            npc.action, taught = action, true
        end
    end
    if taught then record(RECORDING, brain.INPUTS, npc.state, npc.action) end
end

local function hit_player()
    npc.attacked, player.hits_taken = time, player.hits_taken + 1
end

local function act(step)
    local rested = time - npc.attacked > 1
    if npc.action == "shoot" then
        if rested and npc.state[AMMO] > 0 then
            npc.state[AMMO] = npc.state[AMMO] - 1
            hit_player()
        end
    elseif npc.action == "knife_attack" then
        if walk(player, step) and rested then hit_player() end
    elseif npc.action == "reload" then
        if walk(SUPPLY, step) then npc.state[AMMO] = 2 end
    else
        walk(player, -step)
    end
end

local function hit_npc()
    player.attacked, npc.state[HEALTH] = time, npc.state[HEALTH] - 1
    if npc.state[HEALTH] == 0 then spawn() end
end

local function held(key)
    return love.keyboard.isDown(key) and 1 or 0
end

local function play(step)
    if autoplay then
        move(player, math.cos(time) * step / 3, math.sin(time) * step / 3)
        if time - math.max(player.attacked, 0) > 6 then hit_npc() end
    else
        move(player, (held("right") - held("left")) * step, (held("down") - held("up")) * step)
    end
end

-- For `npcbrain train "env=cmd:love examples/love --train"`. An episode is a life, and a hit earns 1.
local function serve()
    local function say(text) print(text) io.stdout:flush() end
    say([[{"inputs": ["health", "knife", "gun", "ammo"], "actions": ["shoot", "knife_attack", "reload", "flee"]}]])
    for line in io.stdin:lines() do
        local seed, action = line:match('"reset":(%d+)'), line:match('"action":"(.-)"')
        if seed then
            time, npc.lives, npc.attacked = 0, tonumber(seed), -math.huge
            player.x, player.y, player.attacked = 120, 210, -math.huge
            spawn()
        end
        local hits, lives, state = player.hits_taken, npc.lives, npc.state
        for _ = 1, action and THINKING_TIME * 60 or 0 do
            time, npc.action = time + 1 / 60, action
            play(1.5 * SPEED / 60)
            act(SPEED / 60)
        end
        local moment = '{"inputs": {"health": %d, "knife": %d, "gun": %d, "ammo": %d}, "reward": %d, "terminated": %s}'
        say(moment:format(state[HEALTH], state[KNIFE], state[GUN], state[AMMO], player.hits_taken - hits, npc.lives > lives))
    end
    os.exit()
end

function love.load()
    if FLAGS["--train"] then serve() end
    if not brain.self_test() then error("This build does not decide as the trained brain did.") end
    print("Recording to " .. RECORDING)
    spawn()
    while FLAGS["--headless"] and time < 60 do love.update(1 / 60) end
end

function love.keypressed(key)
    if key == "space" then hit_npc() end
end

function love.update(delta)
    if autoplay and time >= 60 then
        print(("The NPC began %d lives and hit %d times.\ndone"):format(npc.lives, player.hits_taken))
        love.update = nil
        return love.event.quit()
    end
    time = time + delta
    play(1.5 * SPEED * delta)
    if time >= npc.next_thought then
        npc.next_thought = time + THINKING_TIME
        think()
    end
    act(SPEED * delta)
end

function love.draw()
    local g = love.graphics
    g.clear(0.1, 0.11, 0.14)
    g.setColor(0.85, 0.65, 0.13)
    g.rectangle("fill", SUPPLY.x - 14, SUPPLY.y - 14, 28, 28)
    g.setColor(0.53, 0.81, 0.92)
    g.circle("fill", player.x, player.y, 10)
    g.setColor(1, 0.39, 0.28)
    g.circle("fill", npc.x, npc.y, 10)
    for k, action in ipairs(brain.ACTIONS) do
        g.setColor(1, 1, 1, brain.last.forbidden[k] and 0.35 or 1)
        g.print(("[%d] %s %.2f"):format(k, action, brain.last.scores[k]), 150 * k - 130, 30)
    end
    g.setColor(1, 1, 1)
    for i, name in ipairs(brain.INPUTS) do g.print(name .. ": " .. npc.state[i], 150 * i - 130, 10) end
    if time - math.max(npc.attacked, player.attacked) < 0.1 then g.line(npc.x, npc.y, player.x, player.y) end
    g.print(npc.action, math.floor(npc.x) - 20, math.floor(npc.y) - 28)
    local help = "Arrows move, Space shoots. Hold 1 to 4 to teach the NPC. It has hit you %d times."
    g.print(help:format(player.hits_taken), 20, 378)
end

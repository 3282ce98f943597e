-- npc_decision: a 4-8-4 net that decides on actions.
--
-- Made by npcbrain, and yours to ship with no licence or credit. A new export replaces it.
--
--     local brain = require("npc_decision") -- in Lua 5.1 to 5.4, or LuaJIT
--     local action = brain.decide({2, 1, 0, 0}) -- its name
--     print(action, brain.last.scores[brain.ACTION[action]], brain.last.in_range)
--
-- Inputs are raw game values. One outside its range is clamped. The allowed action with the highest
-- score wins. If none is allowed, or an input is NaN, the fallback is taken, which is flee. A
-- decision allocates nothing.

local function filled(count, value)
    local list = {}
    for i = 1, count do list[i] = value end
    return list
end

local last = {scores = filled(4, 0.0), forbidden = filled(4, false), in_range = false,
    fell_back = false}
local brain = {}
brain.NAME = "npc_decision"
brain.SAMPLE = false
brain.last = last
brain.INPUT = {}
brain.ACTION = {}
brain.CATEGORIES = {}
brain.INPUTS = {
    "health", -- 0 to 2
    "knife", -- 0 or 1
    "gun", -- 0 or 1
    "ammo", -- 0 to 2
}
brain.ACTIONS = {
    "shoot",
    "knife_attack",
    "reload",
    "flee", -- the fallback
}
for i, name in ipairs(brain.INPUTS) do brain.INPUT[name] = i end -- places by name
for k, name in ipairs(brain.ACTIONS) do brain.ACTION[name] = k end

local INPUT_COUNT, ACTION_COUNT, MEMORY_COUNT = 4, 4, 0
local INPUT, ACTION, floor, type = brain.INPUT, brain.ACTION, math.floor, type
local max = math.max
local E = math.exp(1) -- A power is faster than a call.
local layer_at = {}
local AT_LAYER = {} -- how many of the weights come before each
AT_LAYER[1] = 0
AT_LAYER[2] = 40
local AT_INPUT_MIN = 76
local AT_INPUT_MAX = 80
local AT_INPUT_OFFSET = 84
local AT_INPUT_FACTOR = 88
local WEIGHTS = {
    -- layer 1: the biases, then a row of weights for each of 4 inputs
    -0.18312767, 0.6166706, 2.4735284, 0.2148857, 2.4978914, 1.4158756, -2.3270106, 1.4477031,
    1.3725079, -1.7515739, -0.19014929, -0.5928088, -0.413902, -1.209647, 0.8447888, -1.0662123,
    -1.1413137, 1.948929, -0.094082795, 0.2930665, 2.1587145, -2.4006424, -1.6725233, -2.3868957,
    -0.035999503, -3.645667, -1.3914646, -1.3615083, 2.8320096, 2.360301, 2.2262595, 2.7171173,
    3.1889236, 1.3715549, 3.342119, -4.0822124, -0.2394872, -0.34257218, 2.5811584, -0.5771376,
    -- layer 2: the biases, then a row of weights for each of 8 inputs
    -1.1638818, 0.23568644, -1.7466121, -2.0541975,
    1.9515141, 0.25551137, -2.7704997, -1.9209216,
    -5.110252, 4.485096, -3.6786022, 2.1926343,
    0.43085402, -0.70100874, -4.2658224, 2.849582,
    -4.5082293, 0.55201685, 1.6127979, -0.5705146,
    1.4420696, -0.9479866, 2.2808974, -4.8962483,
    -0.5114214, -3.6389172, 0.9517493, 2.5156803,
    3.8887177, -1.2533994, -1.9095417, -2.1285508,
    -0.21420312, -3.953679, 1.8634096, 2.2753868,
    -- each input's min
    0.0, 0.0, 0.0, 0.0,
    -- each input's max
    2.0, 1.0, 1.0, 2.0,
    -- each input's offset
    1.5625, 0.5, 0.5, 0.8125,
    -- each input's factor
    2.015810489654541, 2.0, 2.0, 1.2381172180175781,
}

-- For each unit of a layer, its weights and then its bias.
local function by_unit(at, inputs, units)
    local rows = {}
    for u = 1, units do
        rows[u] = {}
        for i = 1, inputs + 1 do rows[u][i] = WEIGHTS[at + i % (inputs + 1) * units + u] end
    end
    return rows
end
local ROWS = {
    [1] = by_unit(AT_LAYER[1], 4, 8),
    [2] = by_unit(AT_LAYER[2], 8, 4),
}
local raw, flags, NO_OPTIONS = filled(#brain.INPUTS, 0), filled(ACTION_COUNT, false), {}
local values = filled(12, 0.0) -- the features, then each hidden layer's units
local logits = filled(4, 0.0) -- the scores before their activation
local shares = filled(4, 0.0) -- of a draw
local has_nan, allowed -- Each decision sets these anew.

local SPLIT = 16777216.0 + 1.0 == 16777216.0 and 1.0 or 2 ^ 29 + 1 -- Veltkamp's; 1 in a 32-bit Lua
local function float32(x) -- the nearest 32-bit float, which is what rules work on in every language
    local square, spread = x * 1.0 * x, x * SPLIT -- A test of the sign would slow LuaJIT down.
    if square >= 3.4028235677973366e38 ^ 2 then return SPLIT == 1 and x or x * math.huge end
    if square >= 2 ^ -252 or SPLIT == 1 then return spread - (spread - x) end
    return (x + 9.466330862652142e-30) - 9.466330862652142e-30 -- Here the steps are all alike.
end

-- Within the range, both tests always go one way. NaN gives `low`.
local function clamp(x, low, high)
    local raised = x >= low and x or low
    return raised > high and high or raised
end

-- Raw inputs to the net's features.
local function encode(w, inputs)
    last.in_range = true
    has_nan = false
    for i = 1, INPUT_COUNT do
        local x = inputs[i]
        local low = w[AT_INPUT_MIN + i]
        local high = w[AT_INPUT_MAX + i]
        local held = x
        if not (x >= low and x <= high) then
            held = clamp(x, low, high)
            last.in_range = false
            if x ~= x then has_nan = true end
        end
        values[i] = (held - w[AT_INPUT_OFFSET + i]) * w[AT_INPUT_FACTOR + i]
    end
    last.fell_back = has_nan
end

-- 4 values to 8 units.
layer_at[1] = function(w)
    local values, rows = values, ROWS[1]
    local x1, x2, x3, x4 = values[1], values[2], values[3], values[4]
    for u = 1, 8 do
        local row = rows[u]
        local sum = row[5]
            + (row[1] * x1 + row[2] * x2 + row[3] * x3 + row[4] * x4)
        values[4 + u] = 1.0 / (1.0 + E ^ -sum)
    end
end

-- 8 values to 4 units.
layer_at[2] = function(w)
    local values, rows = values, ROWS[2]
    local x1, x2, x3, x4 = values[5], values[6], values[7], values[8]
    local x5, x6, x7, x8 = values[9], values[10], values[11], values[12]
    for u = 1, 4 do
        local row = rows[u]
        local sum = row[9]
            + (row[1] * x1 + row[2] * x2 + row[3] * x3 + row[4] * x4)
            + (row[5] * x5 + row[6] * x6 + row[7] * x7 + row[8] * x8)
        logits[u] = sum
    end
end

local function forward(w)
    layer_at[1](w)
    layer_at[2](w)
end

local function check_rules(inputs)
    -- requires gun and ammo > 0
    last.forbidden[ACTION.shoot] = not (inputs[INPUT.gun] ~= 0.0 and inputs[INPUT.ammo] > 0.0)
    last.forbidden[ACTION.knife_attack] = inputs[INPUT.knife] == 0.0 -- requires knife
    -- requires gun and ammo == 0
    last.forbidden[ACTION.reload] = not (inputs[INPUT.gun] ~= 0.0 and inputs[INPUT.ammo] == 0.0)
end

-- From the last layer's sums to the open action with the highest logit, or the fallback.
local function choose(inputs)
    check_rules(inputs)
    local best = 1
    local most = 0.0
    local found = false
    for k = 1, ACTION_COUNT do
        local logit = logits[k]
        local leads = not found or logit > most
        if leads and not last.forbidden[k] and (not allowed or allowed[k]) then
            best = k
            most = logit
            found = true
        end
    end
    local falls = last.fell_back or not found
    if falls then last.fell_back = true end
    return not falls and best or ACTION.flee
end

local function score()
    for k = 1, ACTION_COUNT do last.scores[k] = 1.0 / (1.0 + E ^ -logits[k]) end
end

-- The open actions share the range of the random number by exp(logit / temperature).
local function draw(best, temperature, random)
    local total = 0.0
    for k = 1, ACTION_COUNT do
        shares[k] = 0.0
        local gap = (logits[best] - logits[k]) / temperature
        if gap < 16.0 and not last.forbidden[k] and (not allowed or allowed[k]) then
            shares[k] = E ^ -gap
        end
        total = total + shares[k]
    end
    local mark = clamp(random, 0.0, 1.0) * total
    local drawn = best
    local start = 0.0
    for k = 1, ACTION_COUNT do
        if shares[k] > 0.0 and start <= mark then drawn = k end
        start = start + shares[k]
    end
    return drawn
end

local function decide_action(w, inputs, current, margin, temperature, random)
    encode(w, inputs)
    forward(w)
    local best = choose(inputs)
    score()
    for k = 1, ACTION_COUNT do
        if has_nan then last.scores[k] = 0.0 end
    end
    last.in_range = last.in_range and not has_nan
    if last.fell_back then return best end
    if margin > 0.0 and current >= 1 and current <= ACTION_COUNT then
        local lead = last.scores[best] - last.scores[current]
        if lead <= margin and not last.forbidden[current] and (not allowed or allowed[current]) then
            return current
        end
    end
    return temperature > 0.0 and draw(best, temperature, random) or best
end

local function meets(got, wanted)
    local room = wanted < 0.0 and 0.001 * (1.0 - wanted) or 0.001 * (1.0 + wanted)
    return got >= wanted - room and got <= wanted + room
end

-- Whether a case of the self-test holds. After its inputs come its result and its scores.
local function passes(w, inputs)
    local action = decide_action(w, inputs, 1, 0.0, 0.0, 0.0)
    local met = meets(action - 1, inputs[INPUT_COUNT + 1])
    for k = 1, ACTION_COUNT do
        if not meets(last.scores[k], inputs[INPUT_COUNT + k + 1]) then met = false end
    end
    return met
end

local function read(inputs, count) -- as 32-bit floats, in order
    local type, raw, SPLIT = type, raw, SPLIT -- A local is read faster than an upvalue.
    local tiny, huge = 1e-70, 1e70
    for i = 1, count do
        local x = inputs[i]
        if type(x) ~= "number" then
            if x == nil then x = inputs[brain.INPUTS[i]] end
            x = x == true and 1 or x == false and 0 or x
            if type(x) ~= "number" then
                error("the input " .. brain.INPUTS[i] .. " needs a number", 3)
            end
        end
        local square = x * x
        if square > tiny and square < huge then -- A number of a usual size is spared the call.
            local spread = x * SPLIT
            raw[i] = spread - (spread - x)
        else
            raw[i] = float32(x)
        end
    end
    return raw
end

local function place(key) -- of an action that is given by name or by place
    local k = ACTION[key] or key
    return brain.ACTIONS[k] and k or error("there is no action " .. tostring(key), 3)
end

local function read_flags(given) -- from a list of names, or a flag at each place or name
    for k = 1, ACTION_COUNT do flags[k] = false end
    for key, flag in pairs(given) do
        if type(flag) == "string" and type(key) == "number" then key, flag = flag, true end
        local is_set = flag == true or flag == 1
        if flag and flag ~= 0 and not is_set then
            error("a flag is true or false, not " .. tostring(flag), 3)
        end
        if not (ACTION[key] or brain.ACTIONS[key]) then
            error("there is no action " .. tostring(key), 3)
        end
        flags[ACTION[key] or key] = is_set
    end
    return flags
end

-- Returns the action's name. `inputs` holds numbers or booleans, in order or by name.
-- `options` is a table of any of these, or nil:
--   allowed: your own mask, as for cooldowns; a list of names, or true at each place or name.
--   current, margin: the action under way stays until another's score beats it by the margin.
--   temperature, random: draw an allowed action, by your random number from 0 up to 1.
function brain.decide(inputs, options)
    options = options or NO_OPTIONS
    local w = WEIGHTS
    allowed = options.allowed and read_flags(options.allowed)
    local current, margin = options.current, options.margin or 0
    current = type(current) == "string" and place(current) or current or 0
    local temperature, random = options.temperature or 0, options.random
    if temperature > 0 and not (random and random == random) then
        error("a temperature needs a random number", 2)
    end
    return brain.ACTIONS[decide_action(w, read(inputs, INPUT_COUNT), current, margin, temperature,
        random)]
end

local function step(_, ...) return brain.decide(...) end

local function reset(character)
    for i = 1, MEMORY_COUNT do character.memory[i] = 0 end
end

function brain.spawn(saved) -- with no past, or with a copy of a saved game's `memory`
    if saved and #saved ~= MEMORY_COUNT then error("a memory of this brain has 0 numbers", 2) end
    local memory = {}
    for i = 1, MEMORY_COUNT do memory[i] = saved and float32(saved[i]) or 0 end
    return {memory = memory, decide = step, reset = reset}
end

function brain.self_test() -- whether this Lua decides as the trained brain did
    local cases = { -- The inputs, and then what must come out.
        {2.0, 1.0, 0.0, 0.0, 1.0, 0.00012, 0.97795, 0.0148, 0.04563},
        {1.0, 0.0, 1.0, 0.0, 2.0, 0.013, 0.00036, 0.98207, 0.07345},
        {1.0, 1.0, 1.0, 1.0, 3.0, 0.01138, 0.00687, 0.02941, 0.76719},
        {2.0, 1.0, 1.0, 2.0, 0.0, 0.98455, 0.01257, 0.00028, 0.00691},
        {0.0, 1.0, 1.0, 0.0, 2.0, 6e-05, 0.02799, 0.69188, 0.44068},
        {0.0, 1.0, 1.0, 2.0, 3.0, 0.03653, 0.00816, 0.00244, 0.827},
    }
    allowed = nil
    for _, case in ipairs(cases) do
        read(case, INPUT_COUNT)
        for i = 1, INPUT_COUNT do case[i] = raw[i] end
        if not passes(WEIGHTS, case) then return false end
    end
    return true
end

return brain

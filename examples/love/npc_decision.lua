-- npc_decision: a 4-8-4 net that decides on actions.
--
-- Made by npcbrain. This code is yours: use, change and ship it as you like, with no licence or
-- credit. A new export replaces it.
--
--     local brain = require("npc_decision")
--     local action = brain.decide({2, 1, 0, 0}) -- its name
--     print(action, brain.last.scores[brain.ACTION[action]], brain.last.in_range)
--
-- Inputs are raw game values. One outside its range is clamped. The allowed action with the highest
-- score wins. If none is allowed, or an input is NaN, the fallback is taken, which is flee. A
-- decision allocates nothing.
--
-- For Lua 5.1 to 5.4 and LuaJIT.

local exp = math.exp

local function indices(names, first)
    local by_name = {}
    for i, name in ipairs(names) do by_name[name] = first + i - 1 end
    return by_name
end

local brain = {}

brain.NAME = "npc_decision"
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
-- The place of each input and each action, from 1, by name.
brain.INPUT = indices(brain.INPUTS, 1)
brain.ACTION = indices(brain.ACTIONS, 1)

local INPUT_COUNT, OUTPUT_COUNT = 4, 4

local function filled(count, value)
    local list = {}
    for i = 1, count do list[i] = value end
    return list
end

-- About the latest decision. The next one overwrites it.
local last = {
    scores = filled(OUTPUT_COUNT, 0),
    forbidden = filled(OUTPUT_COUNT, false), -- its rule does not hold
    in_range = true, -- no input was clamped or unknown
    fell_back = false, -- the fallback was taken
}
brain.last = last

-- How many of the weights come before each part that follows the layers.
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
local SIZES = {4, 8, 4} -- the features, then each layer's units
local SUMS = 12 -- how many values come before the last layer's sums
local NO_OPTIONS = {}

local raw = filled(INPUT_COUNT, 0)
local values = filled(16, 0) -- laid out as SIZES
local logits = filled(OUTPUT_COUNT, 0) -- the scores before the last activation
local open, shares = filled(OUTPUT_COUNT, true), filled(OUTPUT_COUNT, 0)

local function clamp(x, low, high)
    if x > low then return x < high and x or high end
    return low
end

-- The nearest 32-bit float, which is what rules work on in every language.
local function float32(x)
    local size = x < 0 and -x or x
    if size >= 3.4028235677973366e38 then return x * math.huge end
    if size < 1.1754943508222875e-38 then -- Here the steps are all alike.
        return (x + 9.466330862652142e-30) - 9.466330862652142e-30
    end
    local spread = x * 536870913.0 -- Veltkamp's split, by 2^29 + 1
    return spread - (spread - x)
end
if 16777216.0 + 1.0 == 16777216.0 then -- This Lua's own floats have 32 bits.
    float32 = function(x) return x + 0.0 end
end

local function sigmoid(z)
    return 1 / (1 + exp(-z))
end

-- Copies the inputs as 32-bit floats. False if one is NaN.
local function read(inputs)
    local sound = true
    for i = 1, INPUT_COUNT do
        local x = inputs[i]
        if x == nil then x = inputs[brain.INPUTS[i]] end
        if x == true then x = 1 elseif x == false then x = 0 end
        if type(x) ~= "number" then
            error("the input " .. brain.INPUTS[i] .. " needs a number, not " .. tostring(x), 3)
        end
        if x ~= x then sound = false end
        raw[i] = float32(x)
    end
    return sound
end

-- Raw inputs to features. True if all are in range.
local function encode(w)
    local in_range, at = true, 0
    for i = 1, INPUT_COUNT do
        local x, low = raw[i], w[AT_INPUT_MIN + i]
        local held = clamp(x, low, w[AT_INPUT_MAX + i])
        if held ~= x then in_range = false end
        at = at + 1
        values[at] = (held - w[AT_INPUT_OFFSET + i]) * w[AT_INPUT_FACTOR + i]
    end
    return in_range
end

local function forward(w)
    local values, at, from = values, 0, 0 -- A local is read faster than an upvalue.
    for layer = 1, #SIZES - 1 do
        local units, to = SIZES[layer + 1], from + SIZES[layer]
        for u = 1, units do
            local j = at + u
            local sum = w[j]
            for i = from + 1, to do
                j = j + units
                sum = sum + w[j] * values[i]
            end
            if to < SUMS then sum = sigmoid(sum) end
            values[to + u] = sum
        end
        at, from = at + (SIZES[layer] + 1) * units, to
    end
end

local function score(scores)
    for k = 1, OUTPUT_COUNT do logits[k] = values[SUMS + k] end
    for k = 1, OUTPUT_COUNT do scores[k] = sigmoid(logits[k]) end
end

local function forbid(forbidden)
    -- shoot requires gun and ammo > 0
    forbidden[1] = not (raw[3] ~= 0.0 and raw[4] > 0.0)
    -- knife_attack requires knife
    forbidden[2] = not (raw[2] ~= 0.0)
    -- reload requires gun and ammo == 0
    forbidden[3] = not (raw[3] ~= 0.0 and raw[4] == 0.0)
end

local function is_set(flag)
    return flag ~= nil and flag ~= false and flag ~= 0
end

local function is_open(k, allowed)
    if last.forbidden[k] then return false end
    if not allowed then return true end
    local name = brain.ACTIONS[k]
    if type(allowed[1]) ~= "string" then return is_set(allowed[k]) or is_set(allowed[name]) end
    for i = 1, #allowed do
        if allowed[i] == name then return true end
    end
    return false
end

-- Steady or less predictable play.
local function vary(best, options)
    local margin, temperature = options.margin or 0, options.temperature or 0
    if margin > 0 then
        local current = brain.ACTION[options.current] or options.current
        if open[current] and last.scores[best] - last.scores[current] <= margin then
            return current
        end
    end
    if temperature > 0 then
        local total = 0
        for k = 1, OUTPUT_COUNT do
            shares[k] = open[k] and exp((logits[k] - logits[best]) / temperature) or 0
            total = total + shares[k]
        end
        local left = (options.random or 0) * total
        for k = 1, OUTPUT_COUNT do
            left = left - shares[k]
            if shares[k] > 0 and left < 0 then return k end
        end
    end
    return best
end

-- Returns the action's name. See `brain.last` for the scores.
-- `inputs` holds numbers or booleans, in the order of INPUTS or by name.
-- `options` is a table of any of these, or nil:
--   allowed: your own mask, as for cooldowns; a list of names, or true at each place or name.
--   current, margin: the action under way stays until another's score beats it by the margin.
--   temperature, random: draw an allowed action, by your random number from 0 up to 1.
function brain.decide(inputs, options)
    options = options or NO_OPTIONS
    local w = WEIGHTS
    local sound = read(inputs)
    last.in_range = encode(w)
    last.fell_back = not sound
    forward(w)
    score(last.scores)
    if not sound then
        for k = 1, OUTPUT_COUNT do last.scores[k] = 0 end
    end
    forbid(last.forbidden)
    local best -- A tie goes to the first.
    for k = 1, OUTPUT_COUNT do
        open[k] = is_open(k, options.allowed)
        if open[k] and (not best or logits[k] > logits[best]) then best = k end
    end
    if not best then last.fell_back = true end
    return brain.ACTIONS[last.fell_back and 4 or vary(best, options)]
end

-- Whether this Lua decides as the trained brain did.
function brain.self_test()
    local cases = { -- inputs, then the action, from 0, then the scores
        {2.0, 1.0, 0.0, 0.0, 1.0, 0.00012, 0.97795, 0.0148, 0.04563},
        {1.0, 0.0, 1.0, 0.0, 2.0, 0.013, 0.00036, 0.98207, 0.07345},
        {1.0, 1.0, 1.0, 1.0, 3.0, 0.01138, 0.00687, 0.02941, 0.76719},
        {2.0, 1.0, 1.0, 2.0, 0.0, 0.98455, 0.01257, 0.00028, 0.00691},
        {0.0, 1.0, 1.0, 0.0, 2.0, 6e-05, 0.02799, 0.69188, 0.44068},
        {0.0, 1.0, 1.0, 2.0, 3.0, 0.03653, 0.00816, 0.00244, 0.827},
    }
    for _, row in ipairs(cases) do
        local got = {brain.ACTION[brain.decide(row)] - 1}
        for k = 1, OUTPUT_COUNT do got[#got + 1] = last.scores[k] end
        for i, x in ipairs(got) do
            local wanted = row[INPUT_COUNT + i]
            if not (math.abs(x - wanted) <= 0.001 * (1 + math.abs(wanted))) then return false end
        end
    end
    return true
end

return brain

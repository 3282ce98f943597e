FLAGS = {}
for _, word in ipairs(arg) do FLAGS[word] = true end

function love.conf(t)
    t.identity = "npcbrain-example"
    t.window.title, t.window.width, t.window.height = "npcbrain example", 640, 400
    t.modules.audio, t.modules.sound, t.modules.joystick = false, false, false
    if FLAGS["--headless"] or FLAGS["--train"] then t.modules.window, t.modules.graphics = false, false end
end

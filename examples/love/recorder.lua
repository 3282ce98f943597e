-- Appends one example to a table that `npcbrain train` reads.
return function(path, names, inputs, action)
    local file, cells = assert(io.open(path, "a")), {}
    if file:seek("end") == 0 then file:write(table.concat(names, ","), ",action\n") end
    for i = 1, #names do
        cells[i] = string.format("%.9g", inputs[i]):gsub(",", ".") -- whatever the locale
    end
    file:write(table.concat(cells, ","), ",", action, "\n")
    file:close()
end

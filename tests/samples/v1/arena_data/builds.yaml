# Common-sense openings. A hero that has one follows it before it asks a net or a script.
warden: {skills: [bulk], items: [dagger]}
stalker: {skills: [sinew]}
ranger: {items: [tunic]}
pyromancer: {skills: [embers], items: [tunic]}
gunner: {skills: [rations]}

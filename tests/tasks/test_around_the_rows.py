"""Totals, notes, comments, counters and headers: what a file holds besides its examples."""

import pytest
import xlsxwriter

from npcbrain import UserError

HEADER = "foe,hp,dist,action\n"
BODY = "orc,9,5,attack\norc,2,3,flee\nelf,8,9,attack\nelf,1,7,flee\norc,5,20,flee\n"
CLEAN = HEADER + BODY
STATES = [[1, 9, 5], [1, 2, 3], [0, 8, 9], [0, 1, 7], [1, 5, 20]]


def between(line):
    return CLEAN.replace("elf,8", f"{line}\nelf,8")


def assert_clean(dataset, told):
    assert [spec.name for spec in dataset.inputs] == ["foe", "hp", "dist"]
    assert dataset.states.tolist() == STATES
    assert dataset.inputs[0].values == ("elf", "orc")
    assert [action.name for action in dataset.head.actions] == ["attack", "flee"]
    assert [told in warning for warning in dataset.table.warnings] == [True] * bool(told)


FORMS = {
    "total": (CLEAN + "Total,25,44,\n", "line 7: left out as a row of totals"),
    "total in Chinese": (CLEAN + "合计,25,44,5\n", "totals"),
    "total in an unknown language": (CLEAN + "Jumla,25,44,\n", "totals"),
    "total without a word": (CLEAN + "\n,25,44,\n", "totals"),
    "total and mean": (CLEAN + "Summe:,25,44,\nSchnitt,5,8.8,\n", "lines 7, 8"),
    "a stale total": (CLEAN + "Grand Total,0,0,\n", "totals"),
    "subtotal": (between("Subtotal,11,8,"), "line 4: left out as a row of totals"),
    "a note below": (CLEAN + "\nRecorded by Ann\n", "line 8: left out as a note"),
    "notes with commas": (CLEAN + "Recorded by Ann, on level two\nSee the wiki,,,\n", "lines 7, 8"),
    "a note with a value": (CLEAN + "\nVersion:,3,,\n", "a note"),
    "a heading between": (between("Second level,,,"), "line 4: left out as a note"),
    "a row of units": (HEADER + ",points,m,\n" + BODY, "line 2: left out as a note"),
    "a full row of units": (HEADER + "name,points,m,name\n" + BODY, "line 2: left out as a note"),
    "a rule below the header": (HEADER + "-,-,-,-\n" + BODY, "line 2: left out as a note"),
    "a title as wide as a row": ("by Ann, level two, hard mode, v3\n" + CLEAN, ""),
    "most rows switched off": (CLEAN + "#elf,1,1,attack\n" * 6, "lines 7, 8"),
    "a code fence": ("```csv\n" + CLEAN + "```\n", "a note"),
    "a note beside a row": (CLEAN.replace("3,flee", "3,flee,,too weak"), "line 3"),
    "a comment after a row": (CLEAN.replace("3,flee", "3,flee # too weak"), "line 3"),
    "a column of notes": (CLEAN.replace("\n", ",\n").replace("n,", "n,Notes", 1), "'Notes'"),
    "a comment as wide as a row": ("# by Ann, level 2, hard mode, v3\n" + CLEAN, ""),
    "many comments": ("// a, b\n" * 300 + CLEAN, ""),
    "a comment between": (between("-- the elves"), ""),
    "NumPy's header": ("# " + CLEAN, ""),
    "NumPy's header with spaces": ("# " + CLEAN.replace(",", " "), ""),
    "joined files with marks": ("\ufeff" + between("\ufeff" + HEADER), ""),
    "a header in other letters": (between(HEADER.upper()), ""),
    **{
        f"a row switched off with {mark}": (between(f"{mark}elf,1,1,attack"), "line 4")
        for mark in ("#", "# ", "//", "%", ";", "-- ")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_only_the_examples_are_read(read, form):
    assert_clean(read(FORMS[form][0]), FORMS[form][1])


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "index", "#"])
def test_a_row_counter_with_gaps_is_no_input(read, name):
    counter = [name, 0, 2, 5, 6, 9] if name in ("index", "#") else [name, 7, 2, 5, 0, 9]
    text = "".join(f"{n},{row}\n" for n, row in zip(counter, CLEAN.splitlines(), strict=True))
    assert_clean(read(text), "row counter" * (name in ("index", "#")))


@pytest.mark.parametrize("gap", ["", "\n"])
def test_totals_below_marked_actions_do_not_change_the_target(read, gap):
    dataset = read(f"hp,gun,attack,flee\n2,1,1,0\n1,1,1,0\n0,0,0,1\n1,0,0,1\n2,0,0,1\n{gap}6,2,2,3")
    assert (len(dataset), dataset.roles.targets) == (5, ["attack", "flee"])


@pytest.mark.parametrize(
    "text",
    [
        "a,b,do\n0,0,x\n1,0,y\n0,1,y\n\n1,1,x\n",
        "a,b,do\n1,1,x\n2,2,y\n3,3,x\n",
        "skill,hp,do\nlow,1,max\naverage,2,min\nhigh,3,sum\naverage,6,count\n",
        "rank,hp,do\n#a,1,x\n#b,2,y\nc,2,y\n",
        "tile,hp,do\n.,1,x\n#,2,y\n%,3,y\n--,4,x\n.,2,y\n",
        "colour,hp,do\nnone,1,x\n#ff0000,2,y\nnone,3,y\n",
        "ammo,do\n1,x\n2,y\n1,y\nmax,x\nmax,x\nmax,y\n",
        "hp,do\n1,average\n0,average\n1,low\n2,max\n",
        "hp,do\n1,attack_left\n2,flee\n3,attack",
        "hp,do\n1,Spell #1\n2,flee\n3,flee\n",
    ],
    ids=range(10),
)
def test_examples_that_only_look_like_something_else_are_kept(read, text):
    assert len(read(text)) == len(text.replace("\n\n", "\n").splitlines()) - 1


def test_a_name_may_start_with_a_comments_mark(read):
    assert read("#foes,% hp,do\n1,5,a\n2,6,b\n").table.names == ["#foes", "% hp", "do"]


def test_a_note_beside_a_column_that_was_filled_down(read):
    text = (
        (CLEAN + "Recorded by Ann,,,\n").replace("\n", ",ok\n").replace("action,ok", "action,state")
    )
    assert len(read(text, target="action")) == 5


def test_a_declared_value_is_never_a_comment(read):
    inputs = {"foe": {"values": ["orc", "elf", "#elf"]}, "hp": {}}
    assert len(read(between("#elf,1,1,attack"), inputs=inputs, target="action")) == 6


@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("-45,0,45,action", "left"),
        ("5m,10m,2nd,move", "left"),
        ("-45,0,45,turn", "left"),
        ("0,1,2,3", "left"),
        ("0,1,2,3", "1"),
    ],
)
def test_numbers_as_names(read, header, target):
    dataset = read(f"{header}\n1.5,2.5,3.5,{target}\n3.5,2.5,1.5,{target * 2}\n")
    assert (dataset.table.names, len(dataset)) == (header.split(","), 2)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("low,orc,flee\nhigh,elf,attack\nhigh,elf,attack\nmid,troll,hide\n", "task.header=false"),
        (",9,,\n" + BODY, "line 1: left out"),
    ],
)
def test_a_first_row_is_never_lost_in_silence(read, text, told):
    (warning,) = read(text).table.warnings
    assert told in warning


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (",9,5,attack\n" + BODY, "line 1, column 'column1': the cell is empty"),
        ("orc,NaN,5,attack\n" + BODY, "line 1, column 'column2'"),
        (between("elf,,,"), "line 4, column '.*': the cell is empty"),
        (between("hp,foe,dist,action"), "line 4, column"),
        ('hp,foe,do\n1,"big orc,a\n2,elf,b\n3,"big orc,a\n4,elf,b\n', "line 2 opens.*line 4"),
        ('hp,foe,do\n1,elf,"a\n2,elf,"b\n3,orc,a\n', "line 2 opens.*line 3"),
        ('hp foe do\n1 "orc a\n2 "elf b\n3 orc a\n4 elf b\n', "line 2 opens.*line 3"),
        (CLEAN + '"' + BODY * 9999, "line 7"),
    ],
    ids=range(8),
)
def test_a_faulty_row_is_not_taken_for_a_note(read, text, told):
    with pytest.raises(UserError, match=told):
        read(text)


def test_a_cell_may_hold_a_line_break(read):
    assert len(read('hp,say,do\n1,"Halt,\nwho goes",a\n2,hi,b\n')) == 2


def workbook(path, cells, cover=()):
    with xlsxwriter.Workbook(path) as book:
        if cover:
            first = book.add_worksheet("cover")
            for number, row in enumerate(cover):
                first.write_row(number, 0, row)
        sheet = book.add_worksheet("moves")
        for number, line in enumerate(CLEAN.splitlines()):
            sheet.write_row(number, 0, [int(c) if c.isdigit() else c for c in line.split(",")])
        for place, value in cells.items():
            sheet.write(place, value)


@pytest.mark.parametrize(
    ("cells", "told"),
    [
        ({"A8": "Recorded by Ann"}, "line 8: left out as a note"),
        ({"G3": "legend: hp is 0 to 9"}, "holds notes"),
        ({"G1": "Legend", "G2": "hp is 0 to 9"}, "holds notes"),
        ({"E3": "too weak"}, "holds notes"),
        ({"A7": "Total", "B7": "=SUM(B2:B6)"}, "totals"),
    ],
)
def test_a_workbook_with_notes(read, tmp_path, cells, told):
    workbook(tmp_path / "moves.xlsx", cells)
    assert_clean(read(None, "moves.xlsx"), told)


@pytest.mark.parametrize(
    ("cover", "told"),
    [([["Guard AI"], ["by Ann"]], ""), ([["Author", "Ann"], ["Version", 2]], "(cover, moves)")],
)
def test_a_cover_sheet_is_passed_over(read, tmp_path, cover, told):
    workbook(tmp_path / "moves.xlsx", {}, cover)
    assert_clean(read(None, "moves.xlsx"), told)


def test_a_stray_cell_far_away_is_named_before_room_is_made_for_it(read, tmp_path):
    workbook(tmp_path / "moves.xlsx", {"XFD1048576": " "})
    with pytest.raises(UserError, match="XFD1048576"):
        read(None, "moves.xlsx")


def test_a_header_with_no_name_for_its_counter_is_not_passed_over_for_a_row_of_words(read):
    dataset = read(",range,do\n1,none,stay\n2,7,go\n3,2.5,go\n4,7,go\n5,1.5,go\n")
    assert (dataset.table.names, len(dataset)) == (["range", "do"], 5)


def test_pairs_of_a_name_and_a_value_stand_above_a_table_as_wide(read):
    dataset = read("Author:,Ann\nVersion:,3\n\nhp,action\n1,go\n2,stay\n4,go\n")
    assert (dataset.table.names, len(dataset)) == (["hp", "action"], 3)

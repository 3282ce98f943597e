"""A computer player for a DotA-style game: referee, command queue and command centre."""

from npcbrain.bot.commands import Command, CommandQueue, Order, QueueFullError
from npcbrain.bot.encounter import Tactic
from npcbrain.bot.game import Game, Offer, Region, World
from npcbrain.bot.law import Law, Veto, Violation
from npcbrain.bot.memory import Memory, Strength
from npcbrain.bot.outlook import Errand, Outlook
from npcbrain.bot.player import Player
from npcbrain.bot.policy.centre import CommandCentre
from npcbrain.bot.policy.doctrine import Build, Doctrine
from npcbrain.bot.policy.judgement import Judgement, random_judgement
from npcbrain.bot.policy.learned import Nets
from npcbrain.bot.policy.scripted import Script
from npcbrain.bot.referee import Referee
from npcbrain.bot.signals import Building, Hero, View, Wave
from npcbrain.bot.team import Team

__all__ = [
    "Build",
    "Building",
    "Command",
    "CommandCentre",
    "CommandQueue",
    "Doctrine",
    "Errand",
    "Game",
    "Hero",
    "Judgement",
    "Law",
    "Memory",
    "Nets",
    "Offer",
    "Order",
    "Outlook",
    "Player",
    "QueueFullError",
    "Referee",
    "Region",
    "Script",
    "Strength",
    "Tactic",
    "Team",
    "Veto",
    "View",
    "Violation",
    "Wave",
    "World",
    "random_judgement",
]

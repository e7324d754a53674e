"""What a min or a max in the notes asks for: which way, over which names, within which bounds."""

from dataclasses import replace

from gradproof.formulas.reading import Reading
from gradproof.formulas.reading.remarks import has_constraint
from gradproof.formulas.reading.sources import names_sought
from gradproof.verify.steps.in_force import DefinitionsInForce
from gradproof.verify.steps.outline import Outline

UNDER_CONSTRAINT = (
    "This is where the gradient is zero, but the min or max has a constraint, which is not checked."
)


def goals_of(outline: Outline, context: DefinitionsInForce) -> list[str]:
    """Those of the cost in force, and those that only name a cost, as min J(w) does."""
    stated = (each for each in outline.definitions if each in context.sources or not each.bodies)
    return [goal for each in stated for goal in each.goals]


def is_constrained(outline: Outline, context: DefinitionsInForce) -> bool:
    return any(map(has_constraint, goals_of(outline, context)))


def with_goals(reading: Reading, outline: Outline, context: DefinitionsInForce) -> Reading:
    """A max of the cost's name may be that of its negative, so only its own gives the direction."""
    names = (names_sought(context.spelt(goal)) for goal in goals_of(outline, context))
    ways = {"max" in goal for each in context.sources for goal in each.goals}
    reading = replace(reading, sought=reading.sought.union(*names))
    return replace(reading, maximize=ways.pop()) if len(ways) == 1 else reading

"""When the build defines a switch that it sets by version."""

from workbench.branches.evaluation import Evaluator
from workbench.branches.expression import (
    COMPARISONS,
    MacroNode,
    MacroState,
    Meaning,
    Opaque,
    Token,
    VendorValue,
    parse,
)
from workbench.branches.logic import Condition, TooHard
from workbench.branches.project import TOOLKIT, SourceProject
from workbench.branches.scripts.cmake_conditions import CMakeCondition
from workbench.branches.source import Definition


def cmake_switch_state(project: SourceProject, evaluator: Evaluator, name: str) -> MacroState:
    """For one of `project.scripts.switches`."""
    logic = evaluator.logic
    remedy = (
        f"CMake sets {name} by version, but may not pass it to every file that tests it; if it does,"
        f' add a line like define.{name} = "CUDA_VERSION >= 11000" to [branches]'
    )
    undefined: Condition = logic.true
    cases: dict[str, Condition] = {}
    # Of two definitions, the compiler keeps the later.
    for site in reversed(project.scripts.switches[name]):
        place = f"{site.path}:{site.line}"
        when = undefined
        if not site.is_sure:
            when = logic.both(when, logic.unknown(f"the -D at {place} is passed", remedy))
        for condition in site.conditions:
            test = CMakeCondition(project, evaluator, place, condition.versions).test(condition.text)
            when = logic.both(when, test.truth if condition.holds else logic.negate(test.truth))
        cases[site.value] = logic.either(cases.get(site.value, 0), when)
        undefined = logic.without(undefined, when)
    state: list[tuple[Condition, Meaning]] = [
        (when, Definition(None, (value,))) for value, when in cases.items()
    ]
    if project.scripts.switches[name][0].is_like_a_librarys:
        # Where CMake does not, the compiler or a vendor's header may define a name like this.
        foreign = logic.both(undefined, logic.unknown(f"defined({name})"))
        state.append((foreign, Opaque(name)))
        undefined = logic.without(undefined, foreign)
    return tuple((when, meaning) for when, meaning in (*state, (undefined, None)) if when)


def where_defined(project: SourceProject, evaluator: Evaluator, name: str, formula: Definition) -> Condition:
    """Where a comparison from `define` is false, the build may give its macro as 0 or leave it out."""
    logic = evaluator.logic
    if formula.parameters is not None or set(formula.body).isdisjoint(COMPARISONS):
        return logic.true
    tokens: list[Token] = []
    for token in formula.body:
        if token.startswith(TOOLKIT):
            macro = token.removeprefix(TOOLKIT)
            having = project.having(macro)
            tokens.append(MacroNode(macro, ((having, VendorValue(macro)), (logic.negate(having), None))))
        elif token.isidentifier():
            return logic.true
        else:
            tokens.append(token)
    try:
        return logic.either(evaluator.decide(parse(tokens)), logic.unknown(f"{name} is defined as 0"))
    except TooHard:
        return logic.true

"""What each macro means at each point of one file, following its includes as a preprocessor would.

Nothing is worked out until a condition asks for a macro; then only the directives that touch it are read.

Every `when` and `case` here is a `Condition`: the configurations, and the values of the unknowns, under which
something holds. A `Mask` is the simplest condition, one that depends on no unknown, and 0 is never true.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.branches.configurations import Mask
from workbench.branches.derived_macros import DerivedMacros
from workbench.branches.evaluation import Evaluator
from workbench.branches.expansion import expansions
from workbench.branches.expression import MacroNode, MacroState, Meaning, Opaque, Token, VendorValue, parse
from workbench.branches.includes import IncludeTarget, spelling
from workbench.branches.logic import Condition, Logic, TooHard
from workbench.branches.macro_events import MacroEvents
from workbench.branches.misleading_files import doubt_about
from workbench.branches.project import TOOLKIT, SourceProject
from workbench.branches.scripts.switch_states import cmake_switch_state, where_defined
from workbench.branches.source import Directive, ParsedSource, tokenize
from workbench.branches.verdicts import Assessment
from workbench.branches.version_macros import MACROS, NAMES, Provider

MAX_CONDITION = 4000
MAX_FRAMES = 400
"""Inclusions read for one file. Headers that include each other, as in Kokkos, give them without end."""
_MAY_BE_OVERRIDDEN = "the build may define {} too; if so, give its value with `define` in [branches]"


class ProjectAnalysis(MacroEvents):
    """What all files of one project share."""

    def __init__(self, project: SourceProject) -> None:
        super().__init__(project)
        self.derived = DerivedMacros(project)
        self.logic = Logic(project.universe.all)
        self.evaluator = Evaluator(self.logic, project.values)
        self.misplaced: dict[Directive, str] = {}
        """The guards that let in a release which lacks what they protect, each with the reason."""
        self._defined_in: dict[str, Mask] = {}

    def defined_in(self, name: str) -> Mask:
        """The configurations in which a macro that no vendor defines may arrive from outside a file."""
        if name not in self._defined_in:
            # This is stored first, because reading the macro's home asks the same question again.
            self._defined_in[name] = self.project.allowing(name)
            home = self.derived.home(name)
            if home and (source := self.project.tree.source(home)):
                unit = TranslationUnit(self, home, source)
                defined_at_home: Mask = 0
                for definition in source.macros[name]:
                    defined_at_home |= self.logic.possible(unit.reach(definition.within))
                self._defined_in[name] &= defined_at_home
        return self._defined_in[name]


class Gap(NamedTuple):
    """Why a version is not known."""

    remedy: str
    is_an_override: bool = False
    """The sources do define the macro here, and only a `-D` could make it something else."""


class History(NamedTuple):
    state: MacroState
    entered: dict[str | Provider, Condition]
    """When each header that takes effect only once has done so."""


@dataclass(eq=False)
class Frame:
    """One inclusion of one file."""

    path: str
    source: ParsedSource
    parent: "Frame | None" = None
    site: int = 0
    """Where the parent includes it; below 0 for a prelude."""
    histories: dict[str, list[History]] = field(default_factory=dict)
    tests: dict[Directive, Assessment] = field(default_factory=dict)
    reaches: dict[Directive, Condition] = field(default_factory=dict)
    children: "dict[tuple[int, str], Frame]" = field(default_factory=dict)


class TranslationUnit:
    """One file, read as if it were compiled by itself."""

    def __init__(self, analysis: ProjectAnalysis, path: str, source: ParsedSource) -> None:
        self._analysis = analysis
        self._project = analysis.project
        self._logic = analysis.logic
        self._root = Frame(path, source)
        self._prelude = self._project.prelude(path)
        self._preludes: dict[str, list[History]] = {}
        self._root_events: dict[str, list[Directive]] = {}
        self._includers = self._project.includes.leading_to([path])
        self._read_first: dict[str, Frame] = {}
        self._frames = 0
        self._doubt = doubt_about(self._project.tree, path)

    def test(self, directive: Directive) -> Assessment:
        return self._test(self._root, directive)

    def test_text(self, condition: str, place: Directive) -> Assessment:
        """Another condition, as if it stood at `place`."""
        return self._evaluate(self._root, condition, place)

    def reach(self, arm: Directive | None) -> Condition:
        """When the lines of this arm are compiled."""
        return self._reach(self._root, arm)

    def _reach(self, frame: Frame, arm: Directive | None) -> Condition:
        logic = self._logic
        while arm is not None and arm in frame.source.include_guards:
            arm = arm.within
        if arm is None:
            return logic.true
        if arm not in frame.reaches:
            # What one arm does not take is left for the next.
            untaken = self._reach(frame, arm.within)
            for part in arm.chain[: arm.chain.index(arm) + 1]:
                holds = self._test(frame, part).truth if part.condition and untaken else logic.true
                frame.reaches[part] = logic.both(untaken, holds)
                untaken = logic.without(untaken, holds)
        return frame.reaches[arm]

    def _test(self, frame: Frame, directive: Directive) -> Assessment:
        if directive not in frame.tests:
            frame.tests[directive] = self._evaluate(frame, directive.condition, directive)
        return frame.tests[directive]

    def _evaluate(self, frame: Frame, condition: str, place: Directive) -> Assessment:
        logic, evaluator = self._logic, self._analysis.evaluator
        undecided = f"{condition} at {frame.path}:{place.line}, included at {frame.site}"
        truth: Condition = 0
        missing: dict[Gap, Condition] = {}
        if suspicion := self._analysis.misplaced.get(place):
            return Assessment(logic.unknown(undecided), suspicion=suspicion)
        try:
            if self._doubt:
                raise TooHard(self._doubt)
            if len(condition) > MAX_CONDITION:
                raise TooHard("it is too large to decide")
            cases = expansions(tokenize(condition), lambda name: self._state(frame, name, place.hash), logic)
            for case, tokens in cases:
                expression = parse(tokens)
                if suspicion := evaluator.suspicion(expression, place.names & NAMES):
                    return Assessment(logic.unknown(undecided), suspicion=suspicion)
                truth = logic.either(truth, logic.both(case, evaluator.decide(expression)))
                for gap, when in self._unknown_versions(frame, place, tokens):
                    missing[gap] = logic.either(missing.get(gap, 0), logic.both(case, when))
        except TooHard as problem:
            return Assessment(logic.unknown(undecided), problem=str(problem))
        except RecursionError:
            return Assessment(logic.unknown(undecided), problem="it nests too deeply to decide")
        gaps = tuple((when, gap.remedy) for gap, when in missing.items())
        promised = self._project.universe.promised
        only_overridden = all(
            gap.is_an_override for gap in missing if logic.possible(missing[gap]) & promised
        )
        return Assessment(truth, gaps=gaps, only_overridden=only_overridden)

    def _unknown_versions(
        self, frame: Frame, place: Directive, tokens: list[Token]
    ) -> Iterator[tuple[Gap, Condition]]:
        """When a macro that should hold a version has a value that is not known, and what would give it."""
        for token in tokens:
            if not isinstance(token, MacroNode) or token.name not in self._analysis.derived.names:
                continue
            for when, meaning in token.state:
                macro = meaning.macro if isinstance(meaning, VendorValue) else ""
                if remedy := self._project.library_versions.ask_for(macro):
                    yield Gap(remedy), when
            for when, meaning in token.state:
                if isinstance(meaning, Opaque):
                    yield self._gap(frame, place, token.name, meaning), when

    def _gap(self, frame: Frame, place: Directive, name: str, meaning: Opaque) -> Gap:
        definers = self._project.tree.definers.get(name, ())
        if name in NAMES or not definers or meaning != Opaque(name) or name not in frame.histories:
            return Gap(self._ask_for(name))
        entered = self._history(frame, name, place.hash).entered
        if all(path == frame.path or entered.get(path) == self._logic.true for path in definers):
            return Gap(_MAY_BE_OVERRIDDEN.format(name), is_an_override=True)
        return Gap(self._ask_for(name))

    def _ask_for(self, name: str) -> str:
        """How the user can supply this macro's value."""
        if name not in NAMES and (definers := self._project.tree.definers.get(name)):
            if definers == [self._root.path]:
                return _MAY_BE_OVERRIDDEN.format(name)
            return (
                f"{definers[0]} defines {name} but may not have done so here; if it is always included,"
                f' add prelude."{self._root.path}" = ["{definers[0]}"] to [branches]'
            )
        if name in NAMES:
            culprit = self._project.imitations.culprit(name, self._root.path)
            return f"{culprit} may define {name} itself; `only` in [branches] says on which platforms"
        return f'the tree does not define {name}; add define.{name} = "…" to [branches]'

    def _state(self, frame: Frame, name: str, position: int) -> MacroState:
        if name.startswith(TOOLKIT):
            macro = name.removeprefix(TOOLKIT)
            return self._assign(self._undefined, self._project.having(macro), VendorValue(macro))
        return self._history(frame, name, position).state

    @property
    def _undefined(self) -> MacroState:
        return ((self._logic.true, None),)

    def _history(self, frame: Frame, name: str, position: int) -> History:
        """A macro just before a position in the file. The prelude's headers have the positions below 0."""
        if position < 0:
            return self._after_prelude(name, len(self._prelude) + position)
        events = self._events(frame, name)
        count = bisect_left(events, position, key=lambda event: event.hash)
        if name not in frame.histories:
            if frame.parent:
                at_start = self._history(frame.parent, name, frame.site)
            else:
                at_start = self._after_prelude(name, len(self._prelude))
            frame.histories[name] = [at_start]
        # The entry at each index is the history after that many events.
        histories = frame.histories[name]
        while len(histories) <= count:
            histories.append(self._apply(frame, name, events[len(histories) - 1], histories[-1]))
        return histories[count]

    def _events(self, frame: Frame, name: str) -> list[Directive]:
        events = self._analysis.events(frame.path, frame.source, name)
        if frame is not self._root or name in NAMES or name in self._project.definitions:
            return events
        if name not in self._root_events:
            unseen = [include for include in frame.source.includes if self._may_define(include, name)]
            self._root_events[name] = sorted([*events, *unseen], key=lambda event: event.hash)
        return self._root_events[name]

    def _may_define(self, include: Directive, name: str) -> bool:
        """Whether a header that is not in the tree may be there to define this macro."""
        spelled = spelling(include)
        target = self._project.includes.resolve(self._root.path, spelled)
        if target.files or target.providers:
            return False
        return spelled[0] == '"' or "conf" in spelled or any(name in arm.names for arm in include.enclosing())

    def _after_prelude(self, name: str, count: int) -> History:
        histories = self._preludes.setdefault(name, [])
        if not histories:
            histories.append(History(self._entry(name), {}))
        while len(histories) <= count:
            index = len(histories) - 1
            site = index - len(self._prelude)
            histories.append(
                self._include(self._root, site, self._prelude[index], name, self._logic.true, histories[-1])
            )
        return histories[count]

    def _entry(self, name: str) -> MacroState:
        """What the compiler, the build or an includer may have made of a macro."""
        logic, project, state = self._logic, self._project, self._undefined
        if name in project.definitions:
            for definition, configurations in project.definitions[name].items():
                defined = where_defined(project, self._analysis.evaluator, name, definition)
                state = self._assign(state, logic.both(configurations, defined), definition)
            return state
        if name in project.scripts.switches and name not in NAMES and name not in project.facts.options:
            return cmake_switch_state(project, self._analysis.evaluator, name)
        if name not in NAMES:
            outside = logic.both(self._analysis.defined_in(name), logic.unknown(f"defined({name})"))
            outside = logic.either(outside, project.requiring(name))
            return self._assign(state, outside, Opaque(name))
        imitable = project.imitated(name, self._root.path)
        imitated = logic.both(imitable, logic.unknown(f"the project defines {name}"))
        state = self._assign(state, imitated, Opaque(name + " of the project"))
        presence = project.presence(name, self._root.path)
        if_included = logic.both(presence.perhaps, logic.unknown(presence.question, presence.remedy))
        return self._assign(state, logic.either(presence.always, if_included), VendorValue(name))

    def _apply(self, frame: Frame, name: str, event: Directive, history: History) -> History:
        """A macro's history after one `#define`, `#undef` or `#include`."""
        logic = self._logic
        is_in_the_tree = (
            event.is_include and self._project.includes.resolve(frame.path, spelling(event)).files
        )
        final = self._final(name, history) if is_in_the_tree else 0
        when = self._reach(frame, event.within) if final != logic.true else 0
        if not when:
            return history
        if event.is_include:
            target = self._project.includes.resolve(frame.path, spelling(event))
            if target.files or target.providers:
                if not logic.without(when, final):
                    return history
                return self._include(frame, event.hash, target, name, when, history)
            # A header that cannot be read may define the macro, where nothing has done so yet.
            undefined = next((case for case, meaning in history.state if meaning is None), 0)
            when = logic.both(logic.both(when, undefined), self._analysis.defined_in(name))
        filled = "perhaps" if event.is_include else self._project.filled_in(frame.path, event)
        if filled == "known":
            return history
        place = f"{name} from {frame.path}:{event.line}"
        if filled == "perhaps":
            perhaps = logic.both(self._project.allowing(name), logic.unknown(f"defined({place})"))
            when = logic.both(when, perhaps)
        meaning: Meaning = None
        if filled != "no":
            meaning = Opaque(place)
        elif event.keyword == "define":
            meaning = event.definition
        return History(self._assign(history.state, when, meaning), history.entered)

    def _final(self, name: str, history: History) -> Condition:
        """When every header that can change a macro has been read, never to be read again."""
        headers = self._analysis.read_once(name)
        final: Condition = self._logic.true if headers else 0
        for header in headers:
            final = self._logic.both(final, history.entered.get(header, 0))
        return final

    def _include(
        self, frame: Frame, site: int, target: IncludeTarget, name: str, when: Condition, history: History
    ) -> History:
        """A macro's history after an include, which may mean a vendor's header or one of several files."""
        logic, before = self._logic, history
        if name in MACROS and (provider := MACROS[name].provider) in target.providers:
            earlier = history.entered.get(provider, 0)
            defines = logic.both(logic.without(when, earlier), self._project.provided(name))
            entered = {**history.entered, provider: logic.either(earlier, when)}
            history = History(self._assign(history.state, defines, VendorValue(name)), entered)
        for path in target.files:
            chosen = when
            # A header that includes this file may be half read, in which case its guard keeps it out.
            kept_out = path in self._includers or self._project.includes.may_be_read_earlier(
                path, self._root.path
            )
            if path != target.files[-1] or not target.certain or kept_out:
                chosen = logic.both(when, logic.unknown(f"{frame.path} gets {path}"))
                when = logic.without(when, chosen)
            if path in self._analysis.touching(name):
                history = self._enter(frame, site, path, name, chosen, before, history)
        return history

    def _enter(
        self,
        frame: Frame,
        site: int,
        path: str,
        name: str,
        when: Condition,
        before: History,
        history: History,
    ) -> History:
        """Reads one header. `before` is the history at the include, without the other files it may mean."""
        logic, source = self._logic, self._project.tree.source(path)
        if source is None:
            raise TooHard(f"it depends on {path}, whose conditionals do not balance")
        earlier = before.entered.get(path, 0)
        if source.once:
            when = logic.without(when, earlier)
        if not when or self._is_open(frame, path):
            return history
        if (site, path) not in frame.children:
            self._frames += 1
            if self._frames > MAX_FRAMES:
                raise TooHard(f"over {MAX_FRAMES} includes must be followed to learn {name}")
            frame.children[site, path] = Frame(path, source, frame, site)
        after = self._history(frame.children[site, path], name, len(source.text))
        if frame is self._root and source.once and name not in NAMES:
            after = History(self._or_as_an_includer_left_it(path, source, name, after.state), after.entered)
        state, entered = history.state, {**history.entered, path: logic.either(earlier, when)}
        if after.state != state:
            for case, meaning in after.state:
                state = self._assign(state, logic.both(when, case), meaning)
        for header, case in after.entered.items():
            if case is not entered.get(header):
                entered[header] = logic.either(entered.get(header, 0), logic.both(when, case))
        return History(state, entered)

    def _or_as_an_includer_left_it(
        self, path: str, source: ParsedSource, name: str, state: MacroState
    ) -> MacroState:
        """Whoever includes this file may have read that header first, and changed its macro since."""
        logic = self._logic
        if self._project.includes.is_unit(self._root.path):
            return state
        if name in self._analysis.derived.names:
            alone = self._read_first.setdefault(path, Frame(path, source))
            first = logic.unknown(f"{path} was read first")
            for case, meaning in self._history(alone, name, len(source.text)).state:
                state = self._assign(state, logic.both(first, case), meaning)
        if (self._includers - {self._root.path}).intersection(self._project.tree.definers.get(name, ())):
            state = self._assign(
                state, logic.unknown(f"an includer sets {name}"), Opaque(f"{name} of an includer")
            )
        return state

    def _is_open(self, frame: Frame | None, path: str) -> bool:
        """Whether this file is among those that are being read, so that it would include itself."""
        while frame and frame.path != path:
            frame = frame.parent
        return frame is not None

    def _assign(self, state: MacroState, when: Condition, meaning: Meaning) -> MacroState:
        """The macro has this meaning where `when` holds, and keeps its earlier ones elsewhere."""
        if not when:
            return state
        cases = {earlier: self._logic.without(case, when) for case, earlier in state}
        cases[meaning] = self._logic.either(cases.get(meaning, 0), when)
        return tuple((case, kept) for kept, case in cases.items() if case)

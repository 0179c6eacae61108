"""Statements."""

from collections.abc import Callable

from omptrace.mpp.cpp import containers, places, symbols, typenames, types, variables
from omptrace.mpp.cpp.body import Body, Loop
from omptrace.mpp.cpp.initialization import initialize
from omptrace.mpp.cpp.syntax import Node
from omptrace.mpp.cpp.types import AUTO, BOOL, BRACES, CHAR, STRING, VOID, Type
from omptrace.mpp.cpp.values import Value, convert, truth
from omptrace.mpp.problems import RefusalError


def translate(body: Body, node: Node) -> None:
    """Translate a statement. If it is refused, the ones after it are still looked at."""
    body.line = node.token.line
    with body.program.problems.collecting(node.token):
        if node.kind in symbols.TYPE_DECLARATIONS:
            symbols.collect(body.program, node, body.scope)
        elif node.kind in _STATEMENTS:
            _STATEMENTS[node.kind](body, node)
        else:
            raise node.unsupported()


def _nested(body: Body, header: str, node: Node, loop: Loop | None = None) -> None:
    line = body.line
    with body.block(header):
        body.loops += [loop] if loop else []
        translate(body, node)
        body.line = line
        if loop and body.loops.pop().advance:
            _advance(loop)


def _advance(loop: Loop) -> None:
    if loop.advance:
        loop.advance()


def _compound(body: Body, node: Node) -> None:
    with body.block():
        for statement in node.children:
            translate(body, statement)


def _expression(body: Body, node: Node) -> None:
    for expression in node.children:
        body.perform(body.evaluate(expression))


def _declaration(body: Body, node: Node) -> None:
    symbols.collect_type(body.program, node["type"], body.scope)
    variables.declare(body, node)


def _tested(body: Body, clause: Node) -> Value:
    """The value in the brackets of an if, a while or a switch."""
    if start := clause.get("initializer"):
        translate(body, start.children[0])
    node = clause["value"]
    if node.kind != "declaration":
        return body.evaluate(node)
    variables.declare(body, node)
    return body.local(typenames.declared_name(node["declarator"]).token.text) or Value("", VOID)


def _condition(body: Body, clause: Node | None) -> Value:
    """A refused condition counts as unknown, so that the branches are still looked at."""
    with body.program.problems.collecting(clause.token if clause else None):
        if clause:
            is_clause = clause.kind == "condition_clause"
            return truth(_tested(body, clause) if is_clause else body.evaluate(clause))
    return Value("True", BOOL)


def _is_simple(clause: Node) -> bool:
    """Whether testing it takes no statement."""
    has_lambda = any(token.text == "{" for token in clause.tokens)
    return not (clause.get("initializer") or clause["value"].kind == "declaration" or has_lambda)


def _if(body: Body, node: Node) -> None:
    keyword = "if"
    with body.block():
        while True:
            body.line = node.token.line
            condition = _condition(body, node["condition"])
            if condition.constant is True:
                _nested(body, "" if keyword == "if" else "else:", node["consequence"])
                return
            if condition.constant is None:
                _nested(body, f"{keyword} {condition.code}:", node["consequence"])
                keyword = "elif"
            if not (alternative := node.get("alternative")):
                return
            node = alternative.children[0]
            if node.kind != "if_statement" or not _is_simple(node["condition"]):
                _nested(body, "" if keyword == "if" else "else:", node)
                return


def _loop(body: Body, condition: Node | None, node: Node, loop: Loop) -> None:
    if condition and condition.kind == "condition_clause" and not _is_simple(condition):
        with body.block("while True:"):
            body.emit(f"if not {_condition(body, condition).code}: break")
            _nested(body, "", node, loop)
    else:
        _nested(body, f"while {_condition(body, condition).code}:", node, loop)


def _while(body: Body, node: Node) -> None:
    _loop(body, node["condition"], node["body"], Loop())


def _do(body: Body, node: Node) -> None:
    condition = _condition(body, node["condition"])
    loop = Loop(lambda: body.emit(f"if not {condition.code}: break"))
    _nested(body, "while True:", node["body"], loop)


def _for(body: Body, node: Node) -> None:
    with body.block():
        if start := node.get("initializer"):
            if start.kind == "declaration":
                translate(body, start)
            else:
                body.perform(body.evaluate(start))
        loop = Loop()
        if update := node.get("update"):
            with body.program.problems.collecting(update.token):
                step = body.evaluate(update)
                loop.advance = lambda: body.perform(step)
        _loop(body, node.get("condition"), node["body"], loop)


def _range_for(body: Body, node: Node) -> None:
    if node.get("initializer"):
        raise node.unsupported()
    items = body.evaluate(node["right"])
    if items.type == BRACES and items.items:
        items = initialize(body, Type("sequence", "vector", parts=(items.items[0].type,)), items)
    elif items.type == types.EVENT_QUEUE:
        events = Type("sequence", "vector", parts=(types.pointer(types.EVENT),))
        items = Value(f"list({items.code})", events)
    elif items.type == STRING:
        items = Value(f"[*map(ord, {items.code})]", Type("sequence", "vector", parts=(CHAR,)))
    if items.type.kind not in ("array", *types.CONTAINERS):
        raise RefusalError(f"a for loop over {items.type.name} is not supported")
    containers.require_order(items.type)
    held, key = body.temporary(), body.temporary()
    body.emit(f"{held} = {items.code}")
    may_change = items.type.kind in ("map", "set") or items.type.name == "list"
    keys = f"walk({held})" if may_change else f"range(len({held}))"
    with body.block(f"for {key} in {keys}:"):
        body.variables[-1][f"({key})"] = Value(key, types.iterator(items.type))  # For list edits.
        item = places.item(held, key, items.type.element)
        type_ = variables.deduced(typenames.declared(body, node, node["declarator"])[0], item)
        value = item if type_.kind == "reference" else initialize(body, type_, item)
        variables.introduce(body, typenames.declared_name(node["declarator"]), type_, value)
        _nested(body, "", node["body"], Loop())


def _switch(body: Body, node: Node) -> None:
    """A loop that runs once, so that `break` leaves it. Each case runs if control entered at it
    or above it."""
    with body.block():
        value = _tested(body, node["condition"])
        cases = node["body"].children
        entries, otherwise = {}, len(cases)
        for index, case in enumerate(cases):
            if case.kind != "case_statement":
                raise RefusalError("a statement before the first case is not supported", case.token)
            if label := case.get("value"):
                entry = body.evaluate(label).constant
                if not isinstance(entry, int) or not value.type.is_integer:
                    raise RefusalError("a case must be a whole constant", label.token)
                entries[int(entry)] = index
            else:
                otherwise = index
        entered, loop = body.temporary(), Loop(continue_flag=body.temporary())
        table = body.program.table("cases", entries)
        body.emit(f"{entered} = {table}.get({value.code}, {otherwise})")
        continues = bool(body.loops) and any(token.text == "continue" for token in node.tokens)
        body.emit(*[f"{loop.continue_flag} = False"] * continues)
        with body.block("while True:"):
            body.loops.append(loop)
            for index, case in enumerate(cases):
                if statements := case.children[case.get("value") is not None :]:
                    with body.block(f"if {entered} <= {index}:"):
                        for statement in statements:
                            translate(body, statement)
                        declared = body.variables[-1]
                    body.variables[-1] |= declared  # The cases share one scope.
            body.loops.pop()
            body.emit("break")
        if continues and any(not loop.continue_flag for loop in body.loops):
            with body.block(f"if {loop.continue_flag}:"):
                _continue(body, node)


def _break(body: Body, node: Node) -> None:
    if not body.loops:
        raise RefusalError("this break is outside any loop")
    body.emit("break")


def _continue(body: Body, node: Node) -> None:
    if all(loop.continue_flag for loop in body.loops):
        raise RefusalError("this continue is outside any loop")
    loop = body.loops[-1]
    if loop.continue_flag:
        body.emit(f"{loop.continue_flag} = True", "break")
    else:
        _advance(loop)
        body.emit("continue")


def _return(body: Body, node: Node) -> None:
    value = body.evaluate(node.children[0]) if node.children else None
    if body.result == AUTO:  # The function gives what its first return gives.
        body.result = value.type if value else VOID
        if value and value.type.kind == "array":
            body.result = types.pointer(value.type.item)
    if value and body.result != VOID:
        body.emit(f"return {initialize(body, body.result, value).code}")
        return
    if value:
        body.perform(value)
    elif body.result != VOID and body.result != body.owner:
        raise RefusalError(f"this function must return {body.result.name}")
    body.emit("return" if body.result == VOID else "return self")


def _throw(body: Body, node: Node) -> None:
    if not node.children:
        raise node.unsupported()
    body.emit(f"fail({convert(body.evaluate(node.children[0]), STRING).code})")


_STATEMENTS: dict[str, Callable[[Body, Node], None]] = {
    "break_statement": _break,
    "compound_statement": _compound,
    "continue_statement": _continue,
    "declaration": _declaration,
    "do_statement": _do,
    "expression_statement": _expression,
    "for_range_loop": _range_for,
    "for_statement": _for,
    "if_statement": _if,
    "return_statement": _return,
    "static_assert_declaration": lambda body, node: None,
    "switch_statement": _switch,
    "throw_statement": _throw,
    "while_statement": _while,
}

"""What a time function or an identity depends on, by OpenM++'s rule: the names written in it."""

from collections import defaultdict

from omptrace.mpp.cpp.entities import built_in_types
from omptrace.mpp.cpp.program import Program
from omptrace.mpp.source.tokens import Token, closing


def function_bodies(tokens: list[Token]) -> dict[str, list[Token]]:
    """The body of each `Entity::function(...)`, with whatever the preprocessor would leave out."""
    bodies = defaultdict[str, list[Token]](list)
    index = 0
    while index < len(tokens):
        text = tokens[index].text
        if text in "({" and text:
            end = closing(tokens, index)
            head = [token.text for token in tokens[max(0, index - 3) : index]]
            opens_body = text == "(" and end + 1 < len(tokens) and tokens[end + 1].text == "{"
            if opens_body and head[1:2] == ["::"]:
                start, end = end + 1, closing(tokens, end + 1)
                bodies["".join(head)] += tokens[start:end]
            index = end
        index += 1
    return bodies


def named_attributes(
    program: Program, entity: str, tokens: list[Token], *, exact: bool = False
) -> list[str]:
    """Each attribute that is named, and `link.attribute` for each pair `link->attribute`.

    Unless `exact`, a name after `->` also counts as the entity's own attribute of that name.
    """
    model = program.declarations
    built_in = built_in_types(program)

    def is_attribute(kind: str, name: str) -> bool:
        member = model.entities[kind].members.get(name)
        return model.is_attribute(member) if member else name in built_in

    words = [token.text for token in tokens]
    own = (w for before, w in zip(["", *words], words, strict=False) if not exact or before != "->")
    found = [word for word in own if is_attribute(entity, word)]
    for near, arrow, far in zip(words, words[1:], words[2:], strict=False):
        link = model.entities[entity].members.get(near) if arrow == "->" else None
        if link and link.kind == "link" and is_attribute(link.type, far):
            found.append(f"{near}.{far}")
    return list(dict.fromkeys(found))

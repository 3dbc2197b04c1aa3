"""The public names of the file, and the file around them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from textwrap import dedent, indent

from widemargin import __version__
from widemargin.io._c.source import Row, Source, helpers_of, template

_PREDICT = """
const double *scores = @evaluate(x, work);
if (!scores) return (double)NAN;
return {value};
"""

_FILLER = """
double *scores = @evaluate(x, work);
if (!scores) {{
    for (long j = 0; j < ${size}; j++) out[j] = (double)NAN;
    return;
}}
{statements}
"""


@dataclass
class Interface:
    source: Source
    macros: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)

    def size(self, macro: str, variable: str, count: int, meaning: str) -> None:
        """Declare a size as a macro, and as a variable for languages that cannot see macros."""
        self.macros.append(f"#define ${macro} {count} /* {meaning} */")
        self.variables.append(f"extern const long ${variable};")
        self.definitions.append(f"const long ${variable} = ${macro};")

    def strings(self, name: str, size: str, texts: Iterable[str | bytes], meaning: str) -> None:
        array = f"const char *const ${name}[${size}]"
        self.declarations.append(f"\n/* {meaning} */\nextern {array};")
        self.definitions.append(f"{array} = {self.source.texts(texts)};")

    def function(self, signature: str, body: str, meaning: str = "") -> None:
        self.declarations.append(f"\n/* {meaning} */\n" * bool(meaning) + f"{signature};")
        self.definitions.append(f"{signature} {{\n{indent(dedent(body).strip(), '    ')}\n}}")

    def predict(self, value: str, meaning: str) -> None:
        """Add the function `predict`, which returns `value`, a C expression in `scores`."""
        body = "double work[$WORK];\nreturn $predict_with(x, work);"
        self.function("double $predict(const double *x)", body, meaning)
        body = _PREDICT.format(value=value)
        self.function("double $predict_with(const double *x, double *work)", body)

    def filler(self, name: str, size: str, statements: str, meaning: str) -> None:
        """Add a function whose `statements` fill the array `out` from `scores`."""
        body = f"double work[$WORK];\n${name}_with(x, out, work);"
        self.function(f"void ${name}(const double *x, double *out)", body, meaning)
        body = _FILLER.format(size=size, statements=statements)
        self.function(f"void ${name}_with(const double *x, double *out, double *work)", body)

    def text(self, name: str, scores: Row) -> str:
        source = self.source
        statements = indent("\n".join([*source.statements, f"return {scores};"]), "    ")
        code = [*source.definitions, statements, *self.definitions]
        text = template("file.c.in").format(
            version=__version__,
            stack=f"{8 * source.work:,}",
            macros="\n".join(self.macros),
            declarations="\n".join([*self.variables, *self.declarations]),
            private="\n\n".join([*helpers_of("\n".join(code)), *source.definitions]),
            statements=statements,
            public="\n\n".join(self.definitions),
        )
        return text.replace("$", f"{name}_").replace("@", f"{name}_wm_")

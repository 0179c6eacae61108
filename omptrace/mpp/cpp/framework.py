"""The free functions that OpenM++'s framework offers to model code."""

from dataclasses import replace

from omptrace.mpp.cpp import places, types
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.natives import call_native, natives
from omptrace.mpp.cpp.syntax import Node
from omptrace.mpp.cpp.types import DOUBLE, INT, SIZE, STRING, VOID
from omptrace.mpp.cpp.values import Value, constant, convert
from omptrace.mpp.problems import RefusalError

DRAWS = {
    "RandUniform": "rand_uniform",
    "RandNormal": "rand_normal",
    "RandLogistic": "rand_logistic",
}
_NATIVES = natives(
    {
        "int get_simulation_member|GetCaseSample|GetReplicate()": "run.sub_value",
        "int get_simulation_members|GetSubSamples|GetReplicates()": "run.sub_values",
        "llong get_combined_seed()": "(run.streams.master_seed + run.sub_value * 2**31)",
        "double get_global_time|BaseEvent::get_global_time()": "run.now",
        "llong GetCaseID()": "run.case_id",
        "double GetCaseSeed()": "float(run.case_seed)",
        "llong GetAllCases()": "run.case_count",
        "llong GetCaseCounterInThread()": "(run.case_id // run.sub_values)",
        "double SIMULATION_END()": "run.end_time",
        "int GetThreads|GetThreadNumber()": "1",
        "int GetMaxCaseSeedGenerators()": "len(run.model.generator.case_multipliers)",
        "int omr::event_name_to_id(string)": "event_id({0})",
        "string GetModelName()": "run.model.name",
        "void SetMaxTime(double)": "run.set_max_time({0})",
        "void initialize_model_streams()": "run.streams.restart(run.streams.master_seed)",
        "random_state serialize_random_state()": "saved_streams(stream_numbers)",
        "void deserialize_random_state(random_state)": "restore_streams({0})",
        "void ModelExit(string)": "fail('The model called ModelExit: ' + {0})",
        "void SetPopulation(long)": "put({0}, variables, 'population')",
        "long GetPopulation()": "population",
        "void set_initial_weight|SetCaseWeight(double)": "put({0}, variables, 'weight')",
        "void SetCaseWeight(double, double)": "put({0}, variables, 'weight')",
        "double get_initial_weight()": "weight",
        # These affect only tables and progress reports. The journal always records.
        "void Set_actor_weight|Set_actor_subsample_weight|TimeReport(double)": "{0}",
        "void ProgressMessage(string)": "{0}",
        "void LogSimulationStart|StartEventTrace|StopEventTrace()": "None",
        "void signal_exit_simulation_all()": "None",
        "double PieceLinearLookup(double, double*, double*, int)": "piece_linear({all})",
        "double PieceLinearLookup(double, double*, int)": "piece_linear({0}, {1}, None, {2})",
        "int date_to_day|LeaplessCalendarToDay(int, int, int)": "date_to_day({all})",
        "double date_to_time|LeaplessCalendarToTime(int, int, int)": "date_to_time({all})",
        "void day_to_date(int, int&, int&, int&, int&)": "day_to_date({all})",
        "void LeaplessDayToCalendar(int, int*, int*, int*, int*)": "day_to_date({all})",
        "void time_to_date(double, int&, int&, int&, int&)": "time_to_date({all})",
        "void LeaplessTimeToCalendar(double, int*, int*, int*, int*)": "time_to_date({all})",
        "int time_to_day|LeaplessTimeToDay(double)": "time_to_day({0})",
        "int time_to_day(double, bool&)": "time_to_day({all})",
        "int LeaplessTimeToDay(double, int*)": "time_to_day({all})",
        "double day_to_time|LeaplessDayToTime(int)": "day_to_time({0})",
        "double day_length|LeaplessDayLength()": "DAY_LENGTH",
        "bool is_leap_year|LeaplessIsLeapYear(int)": "({0}, False)[1]",
    }
)
VARIABLES = {
    "BaseEvent::event_queue": Value("EventQueue()", types.pointer(types.EVENT_QUEUE)),
    "fmk::all_cases": Value("run.case_count", types.LONG),
    "fmk::member_cases": Value(
        "len(range(run.sub_value, run.case_count, run.sub_values))", types.LONG
    ),
    "fmk::simulation_member": Value("run.sub_value", INT),
    "fmk::simulation_members": Value("run.sub_values", INT),
    "fmk::master_seed": Value("run.streams.master_seed", INT),
}
_TABLE_FUNCTIONS = ("GetTableValue", "SetTableValue", "FixedGetTableValue", "FixedSetTableValue")


def stream_number(body: Body, name: str, arguments: list[Value]) -> Value:
    if len(arguments) != 1:
        raise RefusalError(f"{name} takes a stream number")
    number = convert(arguments[0], INT)
    if isinstance(number.constant, int):
        body.program.stream_numbers.add(number.constant)
    return number


def call(body: Body, name: str, arguments: list[Value]) -> Value | None:
    program = body.program
    if name in DRAWS:
        code = f"{DRAWS[name]}({stream_number(body, name, arguments).code})"
        bounds = (1e-30, 1.0) if name == "RandUniform" else None
        return Value(code, DOUBLE, bounds=bounds, pure=False)
    if name == "SimulateEvents" and not arguments:
        body.function.simulates = True
        return Value("(yield)", VOID, pure=False)
    if name == "CaseInfo" and not arguments and "case_info" in program.types:
        return places.pointer_to_lone(Value("case_info", program.type_named("case_info")))
    if name == "GetModelVersion" and not arguments:
        return constant(".".join(map(str, program.declarations.version)), STRING)
    if name.endswith("get_global_time") and program.declarations.is_on("time_infinite_is_32767"):
        return Value("(-32767.0 if run.now == -1e999 else run.now)", DOUBLE, pure=False)
    if name in _TABLE_FUNCTIONS:
        raise RefusalError(f"{name} is not supported: tables are not tabulated")
    return call_native(body, name, _NATIVES[name], arguments) if name in _NATIVES else None


def crc64(body: Body, nodes: list[Node]) -> Value:
    """xz_crc64((uint8_t *) &number, sizeof(number), crc): the one look at bytes that is allowed."""
    refusal = RefusalError("xz_crc64 is supported only on the bytes of one number")
    if len(nodes) != 3 or nodes[0].kind != "cast_expression" or nodes[0]["value"].token.text != "&":
        raise refusal
    value, size, crc = body.evaluate_all([nodes[0]["value"]["argument"], *nodes[1:]])
    type_ = value.type
    if type_.kind not in ("int", "bool", "real", "time") or size.constant != type_.bits // 8:
        raise refusal
    letter = {8: "b", 16: "h", 32: "i", 64: "q"}[type_.bits]
    if not type_.is_integer:
        letter = "f" if type_.bits == 32 else "d"
    elif type_.low == 0:
        letter = letter.upper()
    code = f"crc64('<{letter}', {value.code}, {convert(crc, SIZE).code})"
    return replace(Value(code, SIZE), pure=value.pure and crc.pure)

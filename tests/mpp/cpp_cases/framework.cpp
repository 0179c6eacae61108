//// an attribute converts the operand of a compound assignment first
whole = 10; whole *= 1.5; show(whole); whole += 0.9; show(whole); small = 65535; small++; show(small);
//=> 10 10 0

//// postfix on an attribute gives the new value
whole = 1; int seen = whole++; show(seen);
YEAR y = 2001; seen = y++; show(seen);
//=> 2 2002

//// the macros of ranges
show(MIN(YEAR)); show(MAX(YEAR)); show(SIZE(YEAR)); show(RANGE_POS(YEAR, 2002)); show(RANGE_POS(YEAR, 1));
show(COERCE(YEAR, 3000)); show(COERCE(YEAR, 2001.5)); show(WITHIN(YEAR, 2003.5)); YEAR y; show(y); show(y.to_index());
for (int i : YEAR::indices()) show(i);
//=> 2000 2003 4 2 0 2003 2001.5 0 2000 0 0 1 2 3

//// classifications
COLOUR c = GREEN; c++; show(c == BLUE); c = (COLOUR) 0; show(c); show(SIZE(COLOUR)); show(COLOUR_To_TONE(BLUE));
show(IntFrom_GRADE(GRADE_07)); show(IntIs_GRADE(8));
//=> 1 0 3 1 7 0

//// partitions
BAND b; b.set_from_value(2.5); show(b); show(b.lower()); show(b.upper()); show(b.width());
show(SPLIT(1, BAND)); show(SPLIT(0.99, BAND)); show(SPLIT(99, BAND)); show(POINTS(BAND)[1]);
//=> 1 1 3.5 2.5 1 0 2 3.5

//// Time is rounded once SetMaxTime is called
SetMaxTime(100);
TIME t = 0.1; show(t); show(t + 0.1); t += 0.2; show(t); show(TIME(-0.3)); show((TIME_t) 0.1); show(TIME(70.1));
moment = 0.7; show(moment); show(WAIT(0.1)); show(TIME_INFINITE);
SetMaxTime(0);
//=> 0.099999999999994316 0.19999999999999432 0.29999999999999716 -0.29999999999999716 0.10000000000000001 70.099999999999994 0.70000000000000284 0.10000000000000001 inf

//// parameters
show(Rates[GREEN][RANGE_POS(YEAR, 2003)]); show(Rates[BLUE][0]); show(Favourite); show(Chance); say(Title);
show(Doubled[1]); show(Growth[3]);
//=> 2.5 -0.001 2 0.69314718055994529 a "b" 5 8

//// cumrate
int colour, year;
for (double u : {0.1, 0.45, 0.6, 0.99}) { Lookup_Choice(u, &colour); show(colour); }
show(Lookup_Joint(0.3, &colour, &year)); show(colour); show(year);
show(Lookup_Given(0.3, RED, &year)); show(year); show(Lookup_Given(0.9, GREEN, &year)); show(year);
//=> 2 1 1 0 1 1 1 0 0 1 0

//// arrays and other plain members of an entity
tally[BLUE] += 2; tally[BLUE]++; int *p = &tally[RED]; *p = 4; show(tally[BLUE] + tally[RED]);
notes.push_back(3); show(notes.size());
//=> 7 1

//// links, multilinks and sets
Item *a = new Item, *b = new Item(), *c = new Item; a->Start(3); b->Start(1); c->Start(2);
items->Add(a); items->Add(b); c->owner = this; items->Remove(a); items->Add(a); show(item_count);
int at = -1; while (auto each = items->GetNext(at + 1, &at)) show(each->size);
show(BySize->Count()); show(BySize->Item(0)->size); show(BySize->GetRandom(0.99)->size); show(!BySize->Item(3));
show(ByYear[2]->Count()); show(ByYear[1]->Item(0)->size); show(a->owner->entity_id == entity_id); show(a->owner_size);
items->FinishAll(); show(item_count); show(BySize->Count());
//=> 3 3 1 2 3 1 3 1 1 1 1 3 0 0

//// random streams can be saved and restarted
initialize_model_streams(); double first = RandUniform(6);
auto saved = serialize_random_state(); double second = RandUniform(7);
deserialize_random_state(saved); show(RandUniform(7) == second);
initialize_model_streams(); show(RandUniform(6) == first); show(first);
//=> 1 1 0.99744232697293267

//// the leapless calendar
int year, month, day, weekday; time_to_date(2001.2, year, month, day, weekday);
show(year); show(month); show(day); show(weekday); show(date_to_time(2001, 2, 14)); show(time_to_day(1.5));
//=> 2001 2 14 2 2001.1999999999971 547

//// piecewise linear look-up
double x[] = {0, 1, 3}, y[] = {0, 10, 20}, xy[] = {0, 0, 2, 1};
show(PieceLinearLookup(2, x, y, 3)); show(PieceLinearLookup(9, x, y, 3)); show(PieceLinearLookup(0.5, xy, 4));
//=> 15 20 0.25

//// facts about the run
show(GetCaseID()); show(GetCaseSeed()); show(GetAllCases()); show(GetSubSamples()); show(actor_id); show(case_seed / 2);
double x = 0.5; show(xz_crc64((uint8_t *) &x, sizeof(x), 7) % 1000003);
//=> 0 1 1 1 1 0.5 657411

//// beside a plain number, a Time attribute takes its type
bool yes = true; moment = 2.75; whole = 3;
show(yes ? moment : 0); show(yes ? moment : 0.0); show(yes ? (double) moment : 0); show(yes ? moment + 0 : 0);
//=> 2 2.75 2.75 2.75

//// each entity has a pointer type
Item *made = new Item; made->Start(1); Item_ptr none = nullptr, first = BySize->Item(0);
show(!none); show(first.get() == made); show(first->size); made->Finish();
//=> 1 1 1

//// derived attributes keep to their C++ types
entity Item { TIME when; llong wide; };
entity Probe {
    uint stock_level; float dose; llong huge;
    double when_total = sum_over(items, when);
    double wide_total = sum_over(items, wide);
    double huge_total = value_at_changes(dose, huge);
    double stock_moved = weighted_cumulation(stock_level, dose);
    double dose_moved = weighted_cumulation(dose, stock_level);
};
// ----
auto item = new Item; item->Start(1); item->owner = this; item->when = 1.75; item->when = 2.5; item->wide = 5000000000;
show(when_total); show(wide_total); item->Finish();
huge = 5000000000; stock_level = 3; dose = 0.1f; dose = 700.3f; stock_level = 1;
show(huge_total); show(stock_moved); show(dose_moved);
//=> 1 705032704 1410065408 3007765543559.3999 2100.9000366255641

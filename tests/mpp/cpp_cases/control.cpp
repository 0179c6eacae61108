//// switch falls through
for (int i = 0; i < 5; i++) {
    int n = 0;
    switch (i) {
        case 0: n += 1;
        case 1: n += 10; break;
        default: n += 100;
        case 3: { n += 1000; }
    }
    show(n);
}
//=> 11 10 1100 1000 1100

//// continue inside a switch goes to the loop
for (int i = 0; i < 4; ++i) {
    switch (i % 2) {
        case 1: switch (i) { case 1: continue; } break;
        case 0: if (i) break; show(-1);
    }
    show(i);
}
//=> -1 0 2 3

//// loops with break and continue
int i = 0;
do { if (++i == 2) continue; show(i); } while (i < 2);
while (true) { if (i++ > 3) break; }
show(i);
for (int a = 0, b = 5; a < b; a++, b--) { int a2 = a; if (a2 == 1) continue; show(b); }
for (;;) break;
for (i = 0; i < 3; i++);
show(i);
//=> 1 5 5 3 3

//// inner scopes hide outer names
int x = 1, whole = 8;
{ int x = 2; { double x = 0.5; show(x); } show(x); }
for (int x = 5; x < 6; x++) show(x);
show(x); show(whole); show(this->whole);
//=> 0.5 2 5 1 8 0

//// declarations in conditions
int left = 2;
if (int n = left * 2) show(n);
if (int n = left; n > 5) show(1); else if (int m = n - 2) show(2); else show(m + n);
while (int n = left--) show(n);
if constexpr (sizeof(int) == 4) show(4); else show(8);
//=> 4 2 2 1 4

//// references and out-parameters
void Split(double x, int &whole, double *rest) { whole = (int) x; *rest = x - whole; }
void Twice(int &n) { n *= 2; }
void Pass(int &n) { Twice(n); }
int shared = 3;
int &Shared() { return shared; }
// ----
int n; double rest; Split(2.5, n, &rest); show(n); show(rest);
int &alias = n; alias++; Pass(alias); show(n);
Twice(shared); Shared() += 1; show(shared);
int list[2] = {1, 2}; Twice(list[1]); show(list[1]);
int *p = &n, *q = nullptr; *p = 9; show(n); show(p == &n); show(q == nullptr); show(!q);
//=> 2 0.5 6 7 4 9 1 1 1

//// arrays and pointers
double Sum(const double *values, int count) { double s = 0; while (count--) s += *values++; return s; }
int Corner(int grid[][3]) { return grid[1][2]; }
// ----
double v[] = {1, 2, 4, 8}; int grid[2][3] = {{1, 2, 3}, {4}}, flat[2][3] = {1, 2, 3, 4, 5, 6};
show(Sum(v, sizeof(v) / sizeof(v[0]))); show(Sum(v + 1, 2)); show(Sum(&v[2], 2));
show(grid[1][0] + grid[1][2]); show(Corner(flat));
double *p = v + 2; show(p[-1]); show(p - v); p[1] = 3; show(v[3]);
int *heap = new int[3]; heap[2] = 5; show(heap[2]); delete[] heap;
//=> 15 6 12 4 6 2 2 3 5

//// static and global variables
const int kSize = 3;
static int values[kSize] = {5, 6, 7};
thread_local double running = values[1] / 4.0;
int Next() { static int n = 10; return n++; }
// ----
Next(); Next(); show(Next()); running *= 2; show(running); show(values[kSize - 1]);
//=> 12 3 7

//// overloads, defaults and recursion
int Kind(int) { return 1; }
int Kind(double) { return 2; }
int Kind(const std_string &) { return 3; }
int Scaled(int n, int by = 10);
int Scaled(int n, int by) { return n * by; }
long Factorial(int n) { return n < 2 ? 1 : n * Factorial(n - 1); }
int Truncated(double x) { return x; }
// ----
short s = 1; std::string text;
show(Kind(s)); show(Kind(1.0f)); show(Kind(text)); show(Kind(RED)); show(Scaled(2)); show(Scaled(2.9, 3));
show(Factorial(15)); show(Truncated(-1.9));
//=> 1 2 3 1 20 6 1307674368000 -1

//// function templates
template <typename T> T Half(T value) { return value / 2; }
template <class T> T Total(const std::vector<T> &items) { T sum = 0; for (T x : items) sum += x; return sum; }
// ----
std::vector<double> items = {0.5, 1}; show(Half(5)); show(Half(5.0)); show(Half<double>(3)); show(Total(items));
//=> 2 2.5 1.5 1.5

//// structs are copied by value
struct Point { int x = 1; double y[2]; };
struct Line { Point from, to; };
Point Moved(Point p) { p.x += 10; return p; }
// ----
Point a = {2, {0.5, 1.5}}, b = a; b.y[0] = 9; show(a.y[0]);
show(Moved(a).x); show(a.x);
Line line{}; int &x = line.to.x; show(x); line.to = a; show(x);
Point *p = &line.from; p->x = 7; Line copy = line; p->x = 8; show(copy.from.x); show((*p).x);
//=> 0.5 12 2 1 2 7 8

//// constructors and methods
class Account {
public:
    Account(double start, int number = 4) : balance(start), id{number} { opened++; }
    void Add(double amount) { balance += amount; }
    double Balance() const;
    static int Opened() { return opened; }
    static int opened;
private:
    double balance;
    int id;
};
int Account::opened = 0;
double Account::Balance() const { return this->balance + id; }
struct Chain { int value; Chain *next; };
// ----
double start = 1; Account a(start); Account *b = new Account(2, 0); a.Add(0.5);
show(a.Balance()); show(b->Balance()); show(Account::Opened()); delete b;
Chain last{2, nullptr}, first{1, &last};
for (Chain *c = &first; c; c = c->next) show(c->value);
//=> 5.5 2 2 1 2

//// enums, typedefs and namespaces
enum Phase { EGG, LARVA = 5, ADULT };
enum class Side : short { LEFT = -1, RIGHT };
typedef unsigned char Byte;
using Rate = float;
namespace outer { int n = 1; namespace inner { int Get() { return n + 1; } } }
// ----
Phase p = ADULT; Side s = Side::RIGHT; Byte b = 257; Rate r = 0.1;
show(p); show((int) s); show(b); show(r); show(outer::inner::Get());
struct Local { int k; }; Local local = {3}; decltype(b) c = 258; show(local.k + c);
//=> 6 0 1 0.10000000149011612 2 5

//// lambdas
int n = 1;
auto by_copy = [n](int k) { return n + k; };
auto by_reference = [&] { n *= 5; };
auto half = [](int k) -> double { return k / 2; };
by_reference(); show(by_copy(1)); show(n); show(half(3));
//=> 2 5 1

//// macros
#define SQUARE(x) ((x) * (x))
#define NAMED(x) #x
#define JOINED(a, b) a##b
#define FIRST(a, ...) a
#define LEVEL 2
// ----
int JOINED(my, n) = SQUARE(LEVEL + 1); show(myn); say(NAMED(a + b)); show(FIRST(1, 2, 3));
#if defined(MODGEN) || LEVEL * 2 > 4
show(1);
#elif !defined NOTHING && (LEVEL & 2)
show(2);
#else
it's not C++
#endif
#undef LEVEL
#ifndef LEVEL
show(3);
#endif
//=> 9 a + b 1 2 3

//// names that mean something in Python
int lambda = 1, None = 2, self = 3, yield = 4, __import__ = 5, t = 6, len = 7, def = 8, run = 9;
show(lambda + None + self + yield + __import__ + t + len + def + run);
in = 4; show(in);
//=> 45 4

//// strings stay text
say("it's \"quoted\" \\ {0} %d"); say("\"+__import__('os').getcwd()+\""); say(R"(raw \n ')" "joined");
//=> it's "quoted" \ {0} %d "+__import__('os').getcwd()+" raw \n 'joined

//// a global that nothing reads is still initialized
int squares[3];
bool FillSquares() { for (int i = 0; i < 3; i++) squares[i] = i * i; return true; }
static bool squares_filled = FillSquares();
// ----
show(squares[2]);
//=> 4

//// a backslash continues a comment, and a member may be qualified
Probe::whole = 1; // C:\data\
whole = 2;
show(whole);
//=> 1

//// integer division and remainder truncate towards zero
int a = -7, b = 2;
show(a / b); show(a % b); show(7 / -b); show(7 % -b); show(-7 / 2); show(1 / 2 * 4.0);
//=> -3 -1 -3 1 -3 0

//// narrow integers wrap
uchar c = 250; c += 10; show(c);
short s = 32767; s++; show(s);
schar n = 200; show(n);
ushort u = 0; u--; show(u);
uchar top = 255; int old = top++; show(old); show(top);
//=> 4 -32768 -56 65535 255 0

//// unsigned arithmetic
unsigned a = 1; int minus = -1;
show(a - 2); show(minus < a); show(-a); show(~a); show(minus / 2u);
size_t none = 0; show(none - 1 > 5);
unsigned long long h = 14695981039346656037ULL; h ^= 97; h *= 1099511628211ULL; show(h % 1000003);
long wide = -1; show(wide < a);
//=> 4294967295 0 4294967295 4294967294 2147483647 1 783675 1

//// bits and shifts
int a = 0x5A, b = 0b1100, o = 017;
show(a & b); show(a | b); show(a ^ o); show(~a); show(a << 3); show(-a >> 2); show(1LL << 40);
unsigned u = 0x80000001; show(u << 1); show(u >> 31); show(1'000'000);
//=> 8 94 85 -91 720 -23 1099511627776 2 1 1000000

//// float has 24 bits
float f = 0.1f; double d = 0.1;
show(f); show(f == d); show(f * 3); show(f * 3.0); show(f + 1 / 3.0f);
f += d; show(f);
int big = 16777217; float g = big; show(g); show(big == g); show(big + 0.0f);
//=> 0.10000000149011612 0 0.30000001192092896 0.30000000447034836 0.43333333730697632 0.20000000298023224 16777216 1 16777216

//// casts in every spelling
double x = -2.75;
show((int) x); show(int(x)); show(static_cast<int>(x)); show((int)(x) * 2); show(long(x)); show((unsigned char) 300);
show((double) 1 / 2); show((bool) 0.25); show((integer) -x); show((real)(1) / 4); show(unsigned(7.9));
show((TIME)(x) + 1); show((x) - 1); show((x) * (x));
//=> -2 -2 -2 -4 -2 44 0.5 1 2 0.25 7 -1.75 -3.75 7.5625

//// brackets and comparisons are not casts or templates
int a[2] = {4, 6}, b = 3, c = 5;
show((a[1]) - b); show((a[0]) * b); show((a[0]) & c); show(b < c && c > (b)); show(b < SIZE(COLOUR) || c > (9));
int counter = 4, max = 2; show((counter) - 1); show((counter) * b); show(max < b);
//=> 3 12 4 1 0 3 12 1

//// dividing by zero gives infinities
double zero = 0, one = 1;
show(one / zero); show(-one / zero); show(one / -zero); show(std::isnan(zero / zero));
show(-log(0.5) / -log(one - zero)); show(1 / zero);
//=> inf -inf -inf 1 -inf inf

//// the edges of cmath
double zero = 0, minus = -1, big = 1000;
show(log(zero)); show(std::isnan(log(minus))); show(exp(big)); show(std::isnan(sqrt(minus)));
show(pow(zero, minus)); show(pow(minus, 3)); show(std::isnan(pow(minus, 0.5))); show(pow(big, big));
show(floor(1 / zero)); show(fmod(-7.5, 2)); show(log10(big)); show(log1p(minus));
//=> -inf 1 inf 1 inf -1 1 inf inf -1.5 3 -inf

//// rounding
double half = 2.5;
show(round(half)); show(round(-half)); show(floor(-half)); show(ceil(-half)); show(trunc(-half));
show(std::rint(half)); show(lround(half)); show(round(0.49999999999999994));
double whole; show(modf(half, &whole)); show(whole);
//=> 3 -3 -3 -2 -2 2 3 0 0.5 2

//// abs and the functions of a float
double x = -2.5; int n = -3; float f = 2;
show(std::abs(x)); show(abs(n) / 2); show(fabs(n) / 2); show(abs(x));
show(std::sqrt(f)); show(sqrt(f)); show(sqrtf(2)); show(std::pow(f, 0.5)); show(std::pow(2, 3) / 3);
//=> 2.5 1 1.5 2 1.4142135381698608 1.4142135623730951 1.4142135381698608 1.4142135623730951 2.6666666666666665

//// min, max and clamp
int a = 7, b = 2;
show(min(a, b) / 4); show(max(a, 2.5) / 2); show(std::max<double>(a, b) / 2); show(std::min({4, 2, 9}));
show(std::clamp(a, 0, 5) / 2); show(clampd(a, 0, 5) / 2); show(maxi(2.9, 1));
whole = 7; show(max(whole, b) / 2);
//=> 0 3.5 3.5 2 2 2.5 2 3.5

//// limits
show(std::numeric_limits<int>::max()); show(std::numeric_limits<double>::epsilon()); show(INT_MIN);
show(-std::numeric_limits<double>::infinity()); show(DBL_MAX); show(FLT_MAX); show(M_PI); show(sizeof(short));
//=> 2147483647 2.2204460492503131e-16 -2147483648 -inf 1.7976931348623157e+308 3.4028234663852886e+38 3.1415926535897931 2

//// the conditional operator has one type
bool yes = true; int n = 1;
show((yes ? n : 2.5) / 2); show((yes ? n : 2) / 2); show(!yes ? 1 : n > 1 ? 2 : 3);
//=> 0.5 0 3

//// bools are numbers
bool a = true, b = 5; int n = a + b;
show(n); show(a & b); show(!n); show(n && 0.5); show(0 || n); a += 1; show(a); show(not a or b);
//=> 2 1 0 1 1 1 1

//// logic short-circuits
int calls = 0;
bool Noted(bool value) { calls++; return value; }
// ----
show(Noted(false) && Noted(true)); show(Noted(true) || Noted(true)); show(calls);
//=> 0 1 2

//// assignments are expressions
int a, b, c[3] = {0, 0, 0}, i = 0; double d;
d = a = b = 2.9; show(d);
c[i++] = 5; c[i++] += 7; show(c[0]); show(c[1]); show(i);
show((a += 3) * 2); show(a--); show(--a); show((b++, b + 1)); show(d++); show(d);
a *= 1.5; show(a); a /= 0.5; show(a); a %= 5; show(a); a <<= 2; show(a);
//=> 2 5 7 2 10 5 3 4 2 3 4 8 3 12

//// characters
char c = 'a'; c += 2; show(c); show('\n'); show('\x41'); show(c - 'a');
//=> 99 10 65 2

//// arguments are evaluated from right to left
double Minus(double a, double b) { return a - b; }
// ----
show(Minus(RandUniform(1), RandUniform(1))); show(RandUniform(2) - RandUniform(2));
show(pow(RandUniform(3), RandUniform(3))); show(RandNormal(4)); show(RandNormal(4)); show(RandLogistic(5));
//=> -0.057609431472425143 -0.080343446731727303 0.37425478808045648 -0.26091489065211931 -0.31211111050380153 1.0282853748778678

//// a using declaration brings in the overloads of abs
using std::abs; show(abs(-2.5));
//=> 2.5

//// a power of a float attribute is a float
entity Probe { float tenth; };
// ----
float plain = tenth = 0.1f; show(std::pow(tenth, 2)); show(std::pow(plain, 2));
//=> 0.010000000707805157 0.010000000298023226

#include <map>

#include "io/file_reader.hpp"
#include "tests/io/scratch.hpp"

namespace warpsolve::testing {
namespace {

using Values = std::vector<std::complex<double>>;

Values columns_of(const std::string& text) {
  return detail::FileReader("b.txt", text, detail::Role::vectors).read_columns<Values::value_type>();
}

TEST(PlainColumns, ReadAsPeopleSaveThem) {
  for (const char* text :
       {"1.5 3\n-2 40\n", "\xEF\xBB\xBF# a; b, c\r\n\r\n 1.5\t3 # note\r\n-2\t4D+01", "1.5,3\r-2, 40",
        "#Note!\n# NB!\n#???\n#2026/12\ni,j-th\n1.5,3\n-2,40", "inf-norm NaI\n1.5 3\n-2 40",
        "left,right\n1.5,3,\n-2,+40,\n", "\"u\";\"v\"\n\"1.5\";\"3\"\n-2;4e1\n"}) {
    EXPECT_EQ(columns_of(text), (Values{1.5, -2, 3, 40})) << text;
  }
  EXPECT_EQ(columns_of("7\n(1e+1-2e-1j)\n1+-2j\n-3j\n1E-2+4i\n"),
            (Values{7, {10, -0.2}, {1, -2}, {0, -3}, {0.01, 4}}));
  EXPECT_EQ(columns_of("1, 5\n2, 5\n"), (Values{1, 2, 5, 5}));
}

TEST(PlainColumns, RefusalsNameTheLineAndTheCause) {
  const std::map<std::string, std::string> cases{
      {"1,5\n-2,25e-3\n", "b.txt: every line is like 2,5"},
      {"1,5;2\n", "line 1: the value '1,5' is not a number: use a decimal point"},
      {"1,5\t2,5\n", "line 1: the value '5\\x092' is not a number"},
      {"1\n2,5\n", "line 2: the value '2,5' is not a number"},
      {"1 2\n\n3\n", "line 3: '3' has 1 number, but the rows before it have 2"},
      {",0\n0,1.5\n", "line 1: a number is missing"},
      {"nan\n1\n", "line 1: the value 'nan' is not finite"},
      {"NA\n1\n", "line 1: the value 'NA' is not a number"},
      {"1\n#N/A\n2\n", "line 2: the value '#N/A' is not a number"},
      {"1,2\n#DIV/0!,3\n", "line 2: the value '#DIV/0!' is not a number"},
      {"#SPILL!\n1\n", "line 1: the value '#SPILL!' is not a number"},
      {"1;2\n#WERT!;3\n", "line 2: the value '#WERT!' is not a number"},
      {"1\n#NV\n", "line 2: the value '#NV' is not a number"},
      {"1\n#Н/Д\n", "if it is a comment, put a blank after the #"},
      {"missing\n1\n", "line 1: the value 'missing' is not a number"},
      {"NaN+NaNi\n1+2i\n", "NaN' is not finite"},
      {"Inf-2j\n1+2j\n", "line 1: the value 'Inf' is not finite"},
      {"nanj\n2j\n", "line 1: the value 'nan' is not finite"},
      {"(2.5)\n", "line 1: the value '(2.5)' is not a number"},
      {"b\nc\n1\n", "line 2: the value 'c' is not a number"},
      {"1\n1+j\n", "line 2: the value '+' is not a number"},
      {"# nothing\n", "b.txt holds no numbers"},
      {"MatrixMarket matrix\n2 2 1\n1 1 5\n", "expected a banner"},
      {"% no banner\n2 2 1\n1 1 5\n", "expected a banner"},
      {"\xFF\xFE"
       "1",
       "UTF-16"}};
  for (const auto& each : cases) EXPECT_TRUE(fails_with(each.second, [&] { columns_of(each.first); }));
}

}  // namespace
}  // namespace warpsolve::testing

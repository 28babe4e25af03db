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

TEST(PlainColumns, LabelsAndTitlesAreNoValues) {
  const std::map<std::string, std::string> cases{
      {"pandas", ",0\n0,1.5\n1,-2\n2,40\n"},
      {"pandas, named", ",b\n0,1.5\n1,-2.0\n2,40.0\n"},
      {"pandas, filtered", ",b\n3,1.5\n7,-2.0\n8,40.0\n"},
      {"pandas, tabs", "\t0\n0\t1.5\n1\t-2.0\n2\t40.0\n"},
      {"pandas, read and saved again", "Unnamed: 0,b\n0,1.5\n1,-2\n2,40\n"},
      {"pandas, by name", "city,b\nOslo,1.5\nBern,-2\nRiga,40\n"},
      {"write.csv", "\"\",\"x\"\n\"1\",1.5\n\"2\",-2\n\"3\",40\n"},
      {"write.table", "\"x\"\n\"1\" 1.5\n\"2\" -2\n\"3\" 40\n"},
      {"pandas, tabs and a name", "\tb\n2\t1.5\n5\t-2\n7\t40\n"},
      {"pandas, tabs, filtered", "\t0\n2\t1.5\n5\t-2\n7\t40\n"},
      {"pandas, a number for a name", ",2020\n0,1.5\n1,-2\n2,40\n"},
      {"pandas, dates", "date,b\n2020-01-01,1.5\n2020-01-02,-2\n2020-01-03,40\n"},
      {"labels that end in numbers", "Room 101\t1.5\nRoom 102\t-2\nRoom 107\t40\n"},
      {"write.table, unquoted", "x\n1\t1.5\n2\t-2\n3\t40\n"},
      {"write.table, with no header", "\"2\" 1.5\n\"5\" -2\n\"7\" 40\n"},
      {"a name that starts with a digit", "2m_temp\n1.5\n-2\n40\n"},
      {"a unit", "Voltage (V)\n1.5\n-2\n40\n"},
      {"not ASCII", "Übertrag\n1.5\n-2\n40\n"},
      {"titles", "Run 7 of the rig\n\nMeasured on Monday\nb\n1.5\n-2\n40\n"},
      {"Excel", "sep=;\r\n;;\r\n;b;\r\n;1.5;\r\n;-2;\r\n;40;\r\n;;\r\n"},
      {"MATLAB's -ascii", "   1.5000000e+00\n  -2.0000000e+00\n   4.0000000e+01\n"}};
  for (const auto& [name, text] : cases) EXPECT_EQ(columns_of(text), (Values{1.5, -2, 40})) << name;
}

TEST(PlainColumns, ComplexNumbersInEverySpelling) {
  EXPECT_EQ(columns_of("1+2J\n1+i\n-j\n"), (Values{{1, 2}, {1, 1}, {0, -1}}));
  EXPECT_EQ(columns_of("3 - 4i,1 + 2i\n"), (Values{{3, -4}, {1, 2}}));
}

TEST(PlainColumns, AColumnThatCountsTheRowsIsNeverTakenInSilence) {
  EXPECT_TRUE(fails_with("index=False", [] { columns_of("0,-1.5\n1,2.5\n2,4\n"); }));
  for (const char* text : {"1,-1.5\n2,2.5\n3,4\n", "0 1.5\n1 2.5\n2 4\n", "node,b\n0,10\n1,20\n",
                           "year,b\n2001,1.5\n2002,2.5\n"}) {
    const detail::FileReader file("b.txt", text, detail::Role::vectors);
    EXPECT_EQ(file.header().cols, 2);
    EXPECT_EQ(file.warnings().size(), 1) << text;
  }
}

TEST(PlainColumns, AreRefusedAtTheFirstRowTooMany) {
  const auto open = [](const std::string& text) {
    detail::FileReader("b.txt", text, detail::Role::vectors, detail::any_size, 2);
  };
  EXPECT_TRUE(fails_with("line 3: there are more rows than the 2", [&] { open("5\n6\n7\nnonsense\n"); }));
  EXPECT_TRUE(fails_with("header=False", [&] { open("0\n1.5\n2.5\n"); }));
}

TEST(PlainColumns, RefusalsNameTheLineAndTheCause) {
  const std::map<std::string, std::string> cases{
      {"1,5\n-2,25e-3\n", "b.txt: every line is like 2,5"},
      {"1,50\n2,25\n1.234,50\n", "use a decimal point and no mark for thousands"},
      {"1,200.50\n3,400.25\n", "no mark for thousands"},
      {"1,200.50\n950.25\n", "no mark for thousands"},
      {"\"1,200.50\"\n", "no commas for decimals or thousands"},
      {"1\nzwölf\n", "line 2: the value 'zwölf' is not a number"},
      {"\u22121.5\n2\n", "line 1: the value '\u22121.5' is not a number"},
      {"Druck (0,1 bar)\n1,5\n2,25\n", "every line is like 2,5"},
      {"k,0\na,1.5\nb,2.5\n", "may be a header or a labelled row"},
      {"1,5;2\n", "line 1: the value '1,5' is not a number: use a decimal point"},
      {"1,5\t2,5\n", "line 1: the value '1,5' is not a number: use a decimal point"},
      {"\tb\n0\t1,5\n1\t2,25\n", "line 2: the value '1,5' is not a number: use a decimal point"},
      {"1\n2,5\n", "line 2: the value '2,5' is not a number"},
      {"1 2\n\n3\n", "line 3: '3' has 1 number, but the rows before it have 2"},
      {"1,,2\n3,4,5\n", "line 2: a number is missing"},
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
      {"b\n1\nc\n", "line 3: the value 'c' is not a number"},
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

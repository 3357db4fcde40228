#include "properties/report/tally.hpp"

#include <gmock/gmock.h>

#include "ops/case_json.hpp"

namespace kerncheck {
namespace {

TEST(Tally, ACaseAndItsTwinCountOnceWithTheWorstVerdict) {
  using enum Verdict;
  const Case problem = parse_case(R"({"op": "fft_c2c", "shape": [2]})");
  AccuracyReport report;
  count_slot(report,
             {{{Op::fft_r2c, "too long"}}, {{0, problem, passed}, {0, problem, unsupported}}, {{0, problem, known}}});
  count_slot(report, {{}, {{1, problem, failed}, {1, problem, known}}});
  EXPECT_THAT(report.counts.by_verdict, testing::ElementsAre(0, 1, 1, 1));
  EXPECT_EQ(report.by_op[Op::fft_r2c][unsupported], 1);
  EXPECT_THAT(report.unsupported_reasons, testing::ElementsAre(testing::Pair("too long", 1)));
}

TEST(Tally, FindingsComeCorpusFirstAndKnownLast) {
  AccuracyReport report;
  report.findings = {
      {.message = "known", .known_reason = ""}, {.message = "late"}, {.message = "early"}, {.message = "corpus"}};
  report.provenances = {{.first_case = 0}, {.first_case = 7}, {.first_case = 2}, {.first_case = 9, .corpus_file = "a"}};
  sort_findings(report);
  std::string order;
  for (const Finding& finding : report.findings) order += finding.message + " ";
  EXPECT_EQ(order, "corpus early late known ");
  EXPECT_EQ(report.provenances[1].first_case, 2);
}

}  // namespace
}  // namespace kerncheck

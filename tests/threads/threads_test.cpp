#include <algorithm>

#include "core/parallel.hpp"
#include "properties/campaign.hpp"
#include "properties/report/shards.hpp"
#include "tests/unit/selftest_device.hpp"

// Each test keeps threads at work while another diagnoses, for ThreadSanitizer to watch.
namespace kerncheck {
namespace {

using testing::ElementsAre;

AccuracyReport campaign_on(const std::string& kernels, CampaignOptions options, bool on_two_devices = false,
                           Seconds timeout = Seconds(60)) {
  Backend first = selftest_backend(kernels, timeout);
  Backend second = selftest_backend(kernels, timeout);
  if (on_two_devices) options.device_names = {"0", "1"};
  CampaignObserver silent;
  Campaign campaign(first, options, silent);
  if (on_two_devices) campaign.add_device(second);
  return campaign.run_generated();
}

CampaignOptions small_cases(const std::string& where, int64_t cases, int64_t jobs) {
  return {.cases = cases, .where = parse_domain("elements<60, " + where), .jobs = jobs};
}

auto findings_in(const AccuracyReport& report) {
  std::vector<std::tuple<FindingKind, std::vector<std::string>, int64_t, int64_t>> findings;
  findings.reserve(report.findings.size());
  for (const Finding& one : report.findings) findings.emplace_back(one.kind, one.needs, one.found_at, one.occurrences);
  return findings;
}

TEST(Threads, JobsDevicesAndShardsFindWhatOneWorkerDoes) {
  const std::string kernels = "beta_dropped,mode_ignored";
  CampaignOptions options = small_cases("op=conv_backward_data|conv_transpose", 40, 1);
  const auto alone = findings_in(campaign_on(kernels, options));
  ASSERT_EQ(alone.size(), 2);
  EXPECT_EQ(findings_in(campaign_on(kernels, options, true)), alone);
  options.jobs = 3;
  EXPECT_EQ(findings_in(campaign_on(kernels, options)), alone);
  options.shard_count = 2;
  const AccuracyReport even = campaign_on(kernels, options);
  options.shard_index = 1;
  EXPECT_EQ(findings_in(merge_shards({even, campaign_on(kernels, options, true)})), alone);
}

TEST(Threads, AJobGoesOnWhileItsEarlierCallsAreSearched) {
  CampaignOptions options = small_cases("op=conv_backward_data", 5000, 2);
  options.stops_at_first = true;
  const AccuracyReport report = campaign_on("cache_lacks_mode", options);
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_THAT(report.findings[0].needs, ElementsAre("an earlier call that differs in mode"));
}

TEST(Threads, JobsLearnToAvoidAHang) {
  const AccuracyReport report =
      campaign_on("wide_kernel_hang", small_cases("op=conv_forward, stride>1", 40, 2), false, Seconds(1));
  EXPECT_THAT(report.unsupported_reasons,
              testing::Contains(testing::Key("not run: it has all that the timeout in conv_forward needs")));
}

TEST(Threads, AWorkerRunsConcurrentCallers) {
  CampaignOptions options = small_cases("op=fft_c2c", 6, 1);
  options.hazards = {Hazard::concurrent};
  EXPECT_EQ(campaign_on("sequential", options).counts[Verdict::passed], 6);
}

TEST(Threads, RangesCoverEachIndexOnce) {
  std::vector<int> visits(1000);
  parallel_ranges(std::ssize(visits), 1 << 16, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) ++visits[i];
  });
  EXPECT_THAT(visits, testing::Each(1));
}

}  // namespace
}  // namespace kerncheck

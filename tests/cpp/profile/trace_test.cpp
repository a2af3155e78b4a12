// Traces and pages of recordings that no device makes on demand.

#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "io/file.hpp"
#include "io/support.hpp"
#include "profile/details.hpp"

namespace pixweld::profiling {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using runtime::Activity;

class Reports : public testing::Test {
 protected:
  void SetUp() override {
    details_->recording.tracks = {{.device = &runtime::host_device(), .name = "queue 0"},
                                  {.name = "thread 1"}};
    details_->kernels.resize(1);
  }

  void add(Activity activity, double start, double end) {
    const bool is_kernel = activity == Activity::kKernel;
    details_->recording.spans.push_back(
        {.activity = activity, .track = is_kernel ? 0 : 1, .start = start, .end = end});
    details_->kernel_of_span.push_back(is_kernel ? 0 : -1);
  }

  std::string written(decltype(write_trace) write) {
    write(folder_.path() / "report", profile_);
    return io::read_file(folder_.path() / "report", 1 << 24);
  }

  std::vector<json> events(const char* phase) {
    std::vector<json> all = json::parse(written(write_trace)).at("traceEvents");
    std::erase_if(all, [&](const json& event) { return event.at("ph") != phase; });
    return all;
  }

  test::TemporaryFolder folder_;
  std::shared_ptr<Profile::Details> details_ = std::make_shared<Profile::Details>();
  Profile profile_{.kernels = {{.name = "pw_add", .ops = {"add"}, .launches = 2, .bytes = 600}},
                   .details = details_};
};

TEST_F(Reports, KernelsThatOverlapGetTracksOfTheirOwn) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> length(0, 0.003);
  for (int index = 0; index < 500; ++index)
    add(Activity::kKernel, 0.001 * index, 0.001 * index + length(random));

  const std::vector<json> slices = events("X");
  ASSERT_EQ(slices.size(), 500U);
  std::map<int, std::int64_t> ends;
  for (const json& slice : slices) {
    const std::int64_t start = std::llround(slice.at("ts").get<double>() * 1e3);
    std::int64_t& end = ends[slice.at("tid")];
    EXPECT_GE(start, end);
    end = start + std::llround(slice.at("dur").get<double>() * 1e3);
  }
  EXPECT_EQ(ends.size(), 3U);
}

TEST_F(Reports, ACallHoldsOnlyWhatEndsInsideIt) {
  add(Activity::kStaging, 1, 2);
  add(Activity::kCall, 1, 4);
  add(Activity::kCompiling, 2, 4 + 1e-9);
  add(Activity::kHostStep, 3.5, 4.5);

  std::vector<std::pair<std::string, int>> lanes;
  const std::vector<json> slices = events("X");
  for (const json& slice : slices)
    lanes.emplace_back(slice.at("name"), slice.at("tid").get<int>() - slices[0]["tid"].get<int>());
  EXPECT_EQ(lanes,
            (decltype(lanes){{"call", 0}, {"staging", 0}, {"compiling", 0}, {"host step", 1}}));
}

TEST_F(Reports, TheHostExecutorsStepsLieInsideTheirCall) {
  details_->recording.tracks[0].name = "thread 1";
  add(Activity::kCall, 1, 4);
  add(Activity::kKernel, 2, 3);
  const std::vector<json> slices = events("X");
  EXPECT_EQ(slices.at(0).at("tid"), slices.at(1).at("tid"));
}

TEST_F(Reports, ALaunchStartsInTheRecordingAndHasItsPartOfTheBytes) {
  add(Activity::kKernel, -1, 2);
  const json slice = events("X").at(0);
  EXPECT_EQ(slice.at("ts"), 0);
  EXPECT_EQ(slice.at("dur"), 2000);
  EXPECT_EQ(slice.at("args").at("bytes"), 300);
}

TEST_F(Reports, TheSplitCountsEachDeviceApart) {
  add(Activity::kCall, 0, 3);
  details_->recording.allotments = {{.time = 1, .parts = {{"gpu", 0.25}, {"gpu", 0.75}}},
                                    {.time = 2, .parts = {{"cpu", 1}}}};
  const std::vector<json> counters = events("C");
  EXPECT_EQ(counters.at(0).at("args"), (json{{"gpu", 0.25}, {"gpu (2)", 0.75}}));
  EXPECT_EQ(counters.at(1).at("args"), (json{{"gpu", 0}, {"gpu (2)", 0}, {"cpu", 1}}));
}

TEST_F(Reports, NoTextOfAnyFieldBecomesMarkup) {
  const std::string text = "</script><!--<b>\xff\xe2\x80\xa8{data}";
  add(Activity::kKernel, 0, 1);
  add(Activity::kCompiling, 0, 1);
  profile_.device = profile_.kernels[0].name = profile_.kernels[0].advice = text;
  profile_.notes = profile_.kernels[0].ops = {text};
  details_->kernels[0].info.source = details_->kernels[0].info.fusion_stop = text;
  details_->recording.tracks[0].name = details_->recording.spans[1].name = text;

  const std::string page = written(write_html);
  const std::size_t start = page.find('>', page.find("<script id=\"data\"")) + 1;
  const json data = json::parse(page.substr(start, page.find('<', start) - start));
  const std::string shown = "</script><!--<b>\ufffd\u2028{data}";
  EXPECT_EQ(data.at("kernels").at(0).at("source"), shown);
  EXPECT_EQ(events("X").at(0).at("name"), shown);
}

TEST_F(Reports, AFailureNamesItsCauseAndLeavesNoFile) {
  for (const auto write : {write_trace, write_html}) {
    EXPECT_TRUE(io::refuses([&] { write(folder_.path() / "a", Profile{}); }, "has no recording"));
    EXPECT_TRUE(
        io::refuses([&] { write(folder_.path() / "absent" / "a", profile_); }, "absent/a: "));
  }
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

}  // namespace
}  // namespace pixweld::profiling

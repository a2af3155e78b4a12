#include "io/file.hpp"

#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "support.hpp"

namespace pixweld::io {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  [[nodiscard]] std::string path(const char* name) const { return folder_.path() / name; }
  [[nodiscard]] auto count() const {
    return std::distance(fs::directory_iterator(folder_.path()), {});
  }

 private:
  test::TemporaryFolder folder_;
};

TEST_F(Files, AreReplacedWithTheirPermissionsAndNothingLeftOver) {
  write_file(path("a"), {as_bytes("a longer text")});
  fs::permissions(path("a"), fs::perms::owner_read | fs::perms::owner_write);
  write_file(path("a"), {as_bytes("one"), {}, as_bytes("two")});
  EXPECT_EQ(read_file(path("a"), 6), "onetwo");
  EXPECT_EQ(fs::status(path("a")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(count(), 1);
}

TEST_F(Files, AreWrittenThroughALink) {
  write_file(path("a"), {as_bytes("old")});
  fs::create_symlink("a", path("link"));
  write_file(path("link"), {as_bytes("new")});
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(read_file(path("a"), 3), "new");
}

TEST_F(Files, StayAsTheyWereWhenAWriteFailsHalfway) {
  write_file(path("a"), {as_bytes("old")});
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{.rlim_cur = 1000, .rlim_max = before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THROW(write_file(path("a"), {as_bytes(std::string(2000, 'x'))}), DeviceError);
  setrlimit(RLIMIT_FSIZE, &before);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  EXPECT_EQ(read_file(path("a"), 3), "old");
  EXPECT_EQ(count(), 1);
}

TEST_F(Files, OfMoreThanFourGibibytesAreRefusedByTheirSize) {
  write_file(path("a"), {});
  fs::resize_file(path("a"), (1ULL << 32) + 1);
  EXPECT_TRUE(refuses([&] { read_file(path("a"), 1U << 31); }, "limit"));
}

TEST_F(Files, ErrorsGiveTheCause) {
  write_file(path("a"), {as_bytes("1234")});
  EXPECT_TRUE(refuses([&] { read_file(path("a"), 3); }, "limit"));
  EXPECT_TRUE(refuses([&] { read_file(path("b"), 3); }, "No such file"));
  EXPECT_TRUE(refuses([&] { read_file(path(""), 3); }, "it is a folder"));
  EXPECT_TRUE(refuses([&] { write_file(path("b/c"), {}); }, "folder does not exist"));
  EXPECT_TRUE(refuses([&] { write_file(path(""), {}); }, "Is a directory"));
  EXPECT_TRUE(refuses([] { about_file("cat.jpg", [] { read_file("", 1); }); }, "cat.jpg: "));
}

}  // namespace
}  // namespace pixweld::io

// Finds a program's data files.
//
//   std::unique_ptr<Runfiles> runfiles(Runfiles::Create(argv[0], BAZEL_CURRENT_REPOSITORY, &error));
//   std::string path = runfiles->Rlocation("my_module/data/words.txt");

#ifndef TOOLS_CPP_RUNFILES_RUNFILES_H_
#define TOOLS_CPP_RUNFILES_RUNFILES_H_

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace bazel {
namespace tools {
namespace cpp {
namespace runfiles {

class Runfiles {
 public:
  virtual ~Runfiles() {}

  // Each of these returns a new object that the caller owns, or null with the reason in `error`.
  // `source_repository` is the canonical name of the repository whose names Rlocation is given.

  // For a test: reads RUNFILES_MANIFEST_FILE and TEST_SRCDIR.
  static Runfiles* CreateForTest(std::string* error = nullptr);
  static Runfiles* CreateForTest(const std::string& source_repository,
                                 std::string* error = nullptr);

  // For a program: reads RUNFILES_MANIFEST_FILE and RUNFILES_DIR, then looks beside `argv0`.
  static Runfiles* Create(const std::string& argv0, std::string* error = nullptr);
  static Runfiles* Create(const std::string& argv0, const std::string& source_repository,
                          std::string* error = nullptr);

  // The same, with values in place of the two variables.
  static Runfiles* Create(const std::string& argv0, const std::string& runfiles_manifest_file,
                          const std::string& runfiles_dir, std::string* error = nullptr);
  static Runfiles* Create(const std::string& argv0, const std::string& runfiles_manifest_file,
                          const std::string& runfiles_dir, const std::string& source_repository,
                          std::string* error = nullptr);

  // The place of "REPOSITORY/PATH", which need not exist. Empty if the path is not normalized.
  std::string Rlocation(const std::string& path) const;
  std::string Rlocation(const std::string& path, const std::string& source_repository) const;

  // The variables by which a child process finds the same runfiles.
  const std::vector<std::pair<std::string, std::string> >& EnvVars() const { return variables_; }

  // The same runfiles, under the names that another repository uses.
  std::unique_ptr<Runfiles> WithSourceRepository(const std::string& source_repository) const;

 private:
  Runfiles() {}

  // The place of a path whose first segment is a canonical name.
  std::string Locate(const std::string& path) const;

  std::string directory_;
  std::string source_repository_;
  std::map<std::string, std::string> manifest_;
  // From "SOURCE,APPARENT" to the folder of the repository that SOURCE calls APPARENT.
  std::map<std::string, std::string> repo_mapping_;
  std::vector<std::pair<std::string, std::string> > variables_;
};

}  // namespace runfiles
}  // namespace cpp
}  // namespace tools
}  // namespace bazel

#endif  // TOOLS_CPP_RUNFILES_RUNFILES_H_

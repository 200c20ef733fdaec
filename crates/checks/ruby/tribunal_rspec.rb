# RSpec loads this in a test gate. It keeps each run's report, and leaves out the files that are not wanted.
module TribunalRspec
  REPORTS = File.dirname(__dir__)
  FOCUS = File.join(REPORTS, "focus.txt")

  def files_to_run
    wanted = File.read(FOCUS, encoding: "UTF-8").split("\n")
    super.select { |file| wanted.include?(File.expand_path(file)) }
  end

  RSpec::Core::Configuration.prepend(self) if File.exist?(FOCUS)

  # An RSpec that an example starts is that example's subject.
  ENV["SPEC_OPTS"] = ENV["SPEC_OPTS"].to_s.sub(/ ?--no-fail-fast -f progress .*/, "")

  runner = Process.pid
  at_exit do
    report = File.join(REPORTS, "rspec.tests.json")
    File.rename(report, File.join(REPORTS, "#{runner}.rspec.tests.json")) if Process.pid == runner && File.exist?(report)
  end
end

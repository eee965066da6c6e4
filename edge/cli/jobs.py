"""The commands as `enose --help` lists them: by the job that they serve."""

import click

JOBS = {
    "Measure": ("run", "measure", "abort", "queue", "results"),
    "Release lots": ("lot", "lots", "release", "report", "standards"),
    "Teach": ("teach", "label", "forget", "rename", "library", "libraries", "configure"),
    "Correct a run": ("amend", "void", "reclassify", "changes"),
    "Look after the unit": ("doctor", "recalibrate", "sensors", "pumps-off", "accounts", "backup"),
    "Work with files": ("import", "export", "classify", "evaluate", "features"),
    "Run a fleet": ("hub", "pool", "restore"),
    "Try it with no hardware": ("demo",),
}


class ByJob(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{name:11}", self.commands[name].get_short_help_str(200)) for name in names]
                )

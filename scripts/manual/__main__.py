import click

from scripts.manual.pages import DOCS, PAGES, is_current


@click.command()
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if a page is out of date.")
def generate(check: bool) -> None:
    """Write the generated pages of docs/, and the README's transcript."""
    made = {name: make() for name, make in PAGES.items()}
    stale = [name for name, text in made.items() if not is_current(name, text)]
    if check and stale:
        raise click.ClickException(f"Out of date: {', '.join(stale)}. Run scripts/generate-docs.")
    for name, text in () if check else made.items():
        (DOCS / name).write_text(text, encoding="utf-8", newline="\n")


generate(prog_name="scripts/generate-docs")

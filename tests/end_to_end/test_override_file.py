"""The sample county's whole roll, with overrides loaded from a file."""


def test_a_file_is_corrected_applied_once_and_withdrawn(appraiser, picture, tmp_path):
    def preview(content):
        (path := tmp_path / "board.csv").write_text(f"parcel_id,value,reason\n{content}")
        appraiser.page.get_by_label("File of overrides").set_input_files(path)
        appraiser.fill({"Reason": "Board of review"})
        picture("overrides-upload")
        appraiser.press("Preview the overrides")

    appraiser.press("Open the sample county")
    appraiser.expect_heading("in nine steps")
    picture("overrides-lesson")
    appraiser.press("Values")
    picture("overrides-plan")
    appraiser.press("Value the parcels")
    appraiser.expect_heading("Roll 1")
    picture("overrides-roll")
    appraiser.press("Changes")
    appraiser.press("Load overrides")
    preview("0000010030,245000,Fire\n0000010031,9000,\n0000010050,0,\n0000160000,12O000,\n")
    appraiser.expect_heading("Rows to correct")
    assert [row[0] for row in appraiser.table("#problems")] == ["3", "4", "5"]
    picture("overrides-problems")

    appraiser.press("Upload another file")
    preview('0000010030,"$245,000",Fire\n10050,198500,\n0000160000,120000,Sold by the church\n')
    appraiser.expect_text("It overrides 3 parcels")
    picture("overrides-preview")
    appraiser.press("Apply the overrides")
    appraiser.expect_heading("3 overrides from board.csv")
    picture("overrides-applied")
    appraiser.press("Changes")
    appraiser.expect_heading("1 change on record")
    picture("overrides-changes")
    appraiser.press("Review")
    appraiser.open_parcel("0000010030")
    assert appraiser.table("#history")[0][:2] == ["board.csv: Value set to $245,000", "Fire"]
    picture("overrides-parcel")

    appraiser.press("board.csv: Value set to $245,000")
    appraiser.page.get_by_text("Withdraw it").click()
    appraiser.fill({"Reason": "Last year's file"})
    appraiser.press("Withdraw")
    appraiser.expect_heading("Withdrew: 3 overrides")

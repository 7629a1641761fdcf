<folder id="diary" path="/srv/home/diary"><device id="AAAAAAA-1"/><device id="BBBBBBB-2"/></folder>
<device id="BBBBBBB-2" name="phone"></device>
<gui><address>/srv/home/syncthing.sock</address><apikey>made-up</apikey></gui>
